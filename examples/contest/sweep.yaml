# A contest: the solver reads a case on stdin, and a judge scores it. Run make_cases.py first.
command: python3 -IS load_van.py
args: "{mix} {power}"
space:
  mix: {float: [0, 1]}
  power: {float: [0, 3]}
baseline: {mix: 1, power: 1} # value for weight, the textbook rule
search: adaptive
samples: 30
instances: cases
test_instances: 25%
stdin: "{instance}"
judge: python3 -IS judge.py {instance} # its stdin is the solver's answer
measure: {kind: regex, score: 'Score = (\d+)'}
aggregate: geomean # small cases count as much as large ones
timeout: 2s
deadline: 45s
