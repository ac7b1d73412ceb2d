# An unmodified SAT solver on a set of formulas. Run make_formulas.py first.
command: minisat -verb=0 {instance}
args: "{restarts} -rfirst={first} -var-decay={decay} -phase-saving={phase}"
space:
  restarts: [-luby, -no-luby]
  first: {pow2: [16, 4096]}
  decay: {float: [0.75, 0.999]}
  phase: [0, 1, 2]
baseline: {restarts: -luby, first: 100, decay: 0.95, phase: 2} # minisat's defaults
search: adaptive # races the configs over the formulas, and caps slow runs
instances: formulas/*.cnf
test_instances: 25%
ok_exit: [10, 20] # satisfiable, unsatisfiable
measure: wall
objective: min-elapsed
penalty: 10x # PAR10: a time-out counts as ten times `timeout`
budget: 2s
elapse: 1m
