# The most requests a second from Redis, with 99% of them answered within 20 ms.
service:
  start: redis-server --bind 127.0.0.1 --port {port} --dir {run_dir} --save '' --appendonly yes --appendfsync {fsync} --hz {hz}
  ready: redis-cli -e -p {port} ping
command: redis-benchmark -h 127.0.0.1 -p {port} -t set -n 20000 --csv
args: -P {pipeline}
space:
  fsync: [always, everysec]
  hz: [10, 100]
  pipeline: [1, 16]
baseline: {fsync: always, hz: 10, pipeline: 1}
measure:
  score: '^"SET","([\d.]+)"'
  p99_ms: '^"SET"(?:,"[^"]*"){5},"([\d.]+)"'
require: p99_ms <= 20
exclusive: true
rep: 2
timeout: 20s
deadline: 1m
