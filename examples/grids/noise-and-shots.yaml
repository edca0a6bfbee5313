# Each model is trained once, then evaluated under every combination of these conditions.
# Under `grid`, the same keys would train under the condition too.
seeds: 3
controls: [identity]
evaluate:
  noise: [none, depolarizing_2q=0.02, depolarizing_2q=0.1]
  shots: [none, 1024, 64]
