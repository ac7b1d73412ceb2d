# The shipped example: find the shortest tour that a small annealing solver can reach.
# README.md in this folder explains every setting.
command: python3 examples/anneal/solver.py
space:
  move: [reverse, swap]
  heat: [0.003, 0.03, 0.3, 1]
  cooling: [0.001, 0.01, 0.1]
  log-every: [10000, 50000]
baseline: {move: reverse, heat: 1, cooling: 0.1, log-every: 50000}
rep: 3
objective: min-score
budget: 5
elapse: 2m
