# The block sizes of a matrix product, with a winner for each size of matrix.
build: cc -O3 -march=native -o {build_dir}/matmul matmul.c
command: "{build_dir}/matmul {instance}"
args: "{rows} {columns} {depth}"
space:
  rows: {pow2: [4, 512]}
  columns: {pow2: [8, 1024]}
  depth: {pow2: [4, 512]}
baseline: {rows: 32, columns: 32, depth: 32}
instances: [32, 64, 128, 256, 512, 768]
per_instance: true
search: adaptive
objective: min-elapsed
agree: stdout
exclusive: true
timeout: 10s
deadline: 60s
