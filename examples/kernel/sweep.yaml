# Compiler flags and an OpenMP block size. Each set of flags is built once.
build: cc {flags} -fopenmp -o {build_dir}/matmul matmul.c
command: "{build_dir}/matmul"
args: "{block} {run_dir}/checksum"
space:
  flags: [-O0, -O2, [-O3, -march=native]]
  block: {pow2: [8, 128]}
  omp: [1, 2]
baseline: {flags: -O2, block: 32, omp: 1}
check: cmp {run_dir}/checksum expected.txt
objective: min-elapsed
exclusive: true
rep: 3
