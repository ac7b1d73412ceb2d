# An unmodified SAT solver on a set of formulas. Run make_formulas.py first.
command: minisat -verb=0 {instance}
args: "{restarts} -rfirst={first} -rinc={growth} -var-decay={decay} -phase-saving={phase} {pre} -grow={grow}"
space:
  restarts: [-luby, -no-luby]
  first: {pow2: [16, 4096]}
  growth: {float: [1.1, 3], when: "restarts == '-no-luby'"} # of the geometric restart interval
  decay: {float: [0.75, 0.999]}
  phase: [0, 1, 2]
  pre: {flag: [-pre, -no-pre]}
  grow: {choice: [0, 8], when: pre} # clauses that the preprocessor may add to remove a variable
baseline: {restarts: -luby, first: 100, decay: 0.95, phase: 2, pre: on, grow: 0} # the defaults
search: adaptive # races the configs over the formulas, and caps slow runs
instances: formulas/*.cnf
test_instances: 25%
ok_exit: [10, 20] # satisfiable, unsatisfiable
measure: wall
objective: min-elapsed
penalty: 10x # PAR10: a time-out counts as ten times `timeout`
timeout: 2s
deadline: 1m
