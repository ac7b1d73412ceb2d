# An unmodified compressor: the smallest output that takes under 0.4 s, and the
# whole trade-off of size against time, on a file that every Linux has.
command: xz -c -T1 /bin/bash
args: --lzma2=preset={preset},mf={finder},lc={lc}
space:
  preset: [0, 3, 6]
  finder: [hc4, bt4]
  lc: [0, 3]
baseline: {preset: 0, finder: hc4, lc: 3} # as xz -0
measure: wall
objective: min:stdout_bytes
require: elapsed <= 0.4s
tradeoff: [min:elapsed, min:stdout_bytes]
check: xz -t {run_dir}/stdout.txt
inputs: [/bin/bash]
exclusive: true
rep: 3
