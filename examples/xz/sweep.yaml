# An unmodified compressor: size against time, on a file that every Linux has.
command: xz -v -c -T1 /bin/bash
args: --lzma2=preset={preset},mf={finder},lc={lc}
space:
  preset: [0, 3, 6]
  finder: [hc4, bt4]
  lc: [0, 3]
baseline: {preset: 6, finder: bt4, lc: 3}
measure: {kind: regex, stream: stderr, score: '= ([\d.]+)'}
objective: min-score
check: xz -t {run_dir}/stdout.txt
inputs: [/bin/bash]
confirm: true
budget: 10
