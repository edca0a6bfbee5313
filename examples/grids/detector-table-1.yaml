# Wang, Du and Gao, Table 1: the quantum head beside the identity and a 4 → 4 linear layer.
#   qspeech compare spoof --data ASVspoof --out runs/detector --grid examples/grids/detector-table-1.yaml
preset: paper
seeds: 3
controls: [identity, linear]
