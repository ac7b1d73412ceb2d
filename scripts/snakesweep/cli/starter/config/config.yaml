# This runs as it is, and finds the gzip level that packs /bin/sh tightest.
# Put your own program in its place.

# What runs: `command`, then `args` with a config's values filled in.
command: gzip -v -c /bin/sh
args: -{level}             # without this line: --level VALUE

# What to try: [a, b], {int: [lo, hi]}, {pow2: ...}, {float: ...} or {log: ...}.
space:
  level: {int: [1, 9]}
# constraints: [a * b <= 1024]
# search: adaptive         # or grid (the default), lhs, random
# samples: 100             # how many configs
baseline: {level: 6}       # runs first; the reports give the gain over it

# What to read: tune-line (a line "#TUNE score=... correct=1" on stderr), wall, json:PATH,
# file:PATH, or patterns.
measure: {kind: regex, stream: stderr, score: '([\d.]+)%'}
objective: max-score       # or min-score, min-elapsed, score-per-sec
check: gzip -t {run_dir}/stdout.txt   # if this fails, the config cannot win
rep: 3
# exclusive: true          # one run at a time, for times that can be trusted

deadline: 5m               # for the whole sweep: all is written by then
# timeout: 10s             # for one run, which is killed after that
