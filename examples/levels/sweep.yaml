# The annealing solver, tried on few steps first. Only the best configs get the full 300,000.
command: python3 ../anneal/solver.py
space:
  move: [reverse, swap]
  heat: {log: [0.01, 10]}
  cooling: {log: [0.001, 1]}
fidelity: {steps: [30000, 100000, 300000]}
baseline: {move: reverse, heat: 1, cooling: 0.1}
search: adaptive
objective: min-score
deadline: 1m
