size: 1000000  # numbers to sort
tuning:
  # Rules of the Snakefile make both of these files, so the sweep waits for them.
  command: results/sort
  inputs: [results/numbers.txt]
  args: results/numbers.txt {cutoff}
  space:
    cutoff: {pow2: [1, 512]}
  baseline: {cutoff: 1}
  objective: min-elapsed
  exclusive: true
  rep: 3
