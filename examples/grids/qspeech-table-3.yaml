# QSpeech (Hong et al.), Table III: a linear or interpolated projection, with and without the clip.
#   qspeech compare commands --data DIR --out runs/table-3 --grid examples/grids/qspeech-table-3.yaml
# For its text-to-speech rows, use `compare tts` and add --model tacotron or --model transformer.
preset: paper
seeds: 3
controls: [identity, classical]
grid:
  - projection: [linear, interpolate]
  - projection: [linear, interpolate]
    clip: none
    controls: [classical]
