# A job per run on Slurm: snakemake --profile profiles/slurm
# Each job asks for its row's ranks and omp, and for a time limit that covers its timeout.

# Snakemake's own message for a missing plugin names no remedy.
__use_yte__: true
__definitions__:
  - |
    import importlib.util, sys
    if not importlib.util.find_spec("snakemake_executor_plugin_slurm"):
        sys.exit("error: the Slurm executor is not installed. Run: pip install snakemake-executor-plugin-slurm")

executor: slurm
# Jobs in the queue at once. Mind your site's limit.
jobs: 50
# squeue works without accounting. Where finished jobs leave squeue within a minute, use sacct.
slurm-status-command: squeue
# A slot is refilled only after a poll, and the default first waits 40 s.
slurm-init-seconds-before-status-checks: 5
# Seconds that a shared file system may take to show a new file.
latency-wait: 60

default-resources:
  # For each CPU, so that it grows with ranks and omp. The setting `memory` takes its place, and so
  # does --set-resources measure_run:mem_mb=N.
  mem_mb_per_cpu: 500
  # slurm_partition: compute
  # slurm_account: my-project
  # gres: "gpu:1"
