# A solver read through its ordinary output, with an adaptive search over continuous ranges.
command: python3 ../anneal/solver.py
space:
  move: [reverse, swap]
  heat: {log: [0.001, 10]}
  cooling: {log: [0.0001, 1]}
search: adaptive
samples: 30
measure: {kind: regex, score: 'best tour length: (\S+)', correct: 'tour is valid'}
objective: min-score
rep: 3
deadline: 1m
