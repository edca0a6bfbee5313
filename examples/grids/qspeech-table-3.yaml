# QSpeech (Hong et al.), Table III: a linear or interpolated projection, with and without the clip.
#   qspeech compare commands --data DIR --out runs/table-3 --grid examples/grids/qspeech-table-3.yaml
# For its text-to-speech rows, use `compare tts` and add --model tacotron or --model transformer.
preset: paper
seeds: 3
controls: [identity, classical]
settings:
  n_qubits: 8  # Its clipped rows repeat the 8-qubit figures of Tables I and II.
grid:
  - projection: [linear, interpolate]
  - projection: [linear, interpolate]
    clip: none
    controls: [classical]
