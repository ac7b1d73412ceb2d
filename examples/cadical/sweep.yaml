# Every option of a SAT solver, drafted from its help. README.md in the folder above has the steps.
command: cadical -q -n {args} {instance}
space: space.yaml # its defaults are the baseline
search: adaptive # and then simplifies the winner to the changes that matter
instances: formulas/*.cnf
test_instances: 25%
ok_exit: [10, 20] # satisfiable, unsatisfiable
measure: wall
objective: min-elapsed
timeout: 5s
penalty: 10x
deadline: 5m
