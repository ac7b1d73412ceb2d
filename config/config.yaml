# The shipped example: find the shortest tour that a small annealing solver can reach.
# README.md in this folder explains every setting.
command: python3 config/anneal.py
space:
  move: [reverse, swap]
  heat: [0.1, 0.2, 0.3, 0.5]
  cooling: [0.1, 0.2, 0.3]
baseline: {move: reverse, heat: 0.3, cooling: 0.1}
rep: 3
objective: min-score
deadline: 2m
