# QSpeech (Hong et al.), Table I: plain and low-qubit VQCs at 2, 4 and 8 qubits, and M5.
#   qspeech compare commands --data DIR --out runs/table-1 --grid examples/grids/qspeech-table-1.yaml
# The paper also has each row at batch 256: add --batch-size 256.
preset: paper
seeds: 3
controls: [identity, classical]
grid:
  - n_qubits: [2, 4, 8]
  # A plain VQC runs a circuit for each pair of channels, and is over ten times slower. Its rows
  # are shortened, and the low-qubit rows are repeated at that length.
  - n_qubits: [2, 4, 8]
    projection: [none, linear]
    epochs: 5
    controls: [classical]
