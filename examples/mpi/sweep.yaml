# An MPI program, spread by srun. sweep.sbatch runs this inside one allocation.
build: mpicc -O2 -o {build_dir}/pi pi.c -lm
launcher: srun --mpi=pmi2 -n {ranks} -c {omp}
command: "{build_dir}/pi"
args: "{chunk}"
space:
  ranks: [1, 2]
  chunk: [100000, 5000000]
objective: min-elapsed
exclusive: true
timeout: 30s
confirm: true
