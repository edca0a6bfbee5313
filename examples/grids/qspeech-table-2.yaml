# QSpeech (Hong et al.), Table II: both text-to-speech models at 2, 4 and 8 qubits, and their twins.
# The paper reports listeners' opinion scores. This reports word error rates.
#   qspeech compare tts --data LJSpeech-1.1 --out runs/table-2 --grid examples/grids/qspeech-table-2.yaml
preset: paper
seeds: 3
grid:
  model: [tacotron, transformer]
  n_qubits: [2, 4, 8]
