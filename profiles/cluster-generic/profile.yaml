# A job per run through any scheduler's commands: snakemake --profile profiles/cluster-generic
# As it stands it drives Slurm. For PBS, SGE or PJM, change the three commands; docs/clusters.md
# has starting points.

# Snakemake's own message for a missing plugin names no remedy.
__use_yte__: true
__definitions__:
  - |
    import importlib.util, sys
    if not importlib.util.find_spec("snakemake_executor_plugin_cluster_generic"):
        sys.exit("error: the generic executor is not installed. Run: pip install snakemake-executor-plugin-cluster-generic")

executor: cluster-generic
# Jobs in the queue at once. Mind your site's limit.
jobs: 50

# Gets the job script as its last argument, and must print the job's id and nothing else.
# tasks is the row's ranks, cpus_per_task its omp, and runtime is in minutes. If it fails, it
# should print why: a sweep waits out a time-out or a limit on submissions.
cluster-generic-submit-cmd: >-
  sh -c 'if said=$(sbatch "$@" 2>&1); then echo "$said" | tail -n 1; else echo "$said"; exit 1; fi' sh
  --parsable --output=.snakemake/cluster-%j.log --ntasks={resources.tasks}
  --cpus-per-task={resources.cpus_per_task} --time={resources.runtime} {resources.slurm_extra}
# Gets the id, and prints running, success or failed. Without it a killed job goes unnoticed.
# It must say running when the scheduler does not answer.
cluster-generic-status-cmd: >-
  sh -c 'case $(squeue -h -t all -o %T -j $0 2>&1) in COMPLETED) echo success;;
  ""|*"Invalid job id"*|BOOT_FAIL|CANCELLED*|DEADLINE|FAILED|NODE_FAIL|OUT_OF_MEMORY|PREEMPTED|TIMEOUT)
  echo failed;; *) echo running;; esac'
# Gets the ids. Without it jobs stay queued past the deadline, though they launch nothing.
cluster-generic-cancel-cmd: scancel

# A slot is refilled only after a poll.
seconds-between-status-checks: 2
# Seconds that a shared file system may take to show a new file.
latency-wait: 60

# For the jobs of a host workflow, which may not set what the submit command names.
default-resources:
  tasks: 1
  cpus_per_task: threads
  runtime: 60
  slurm_extra: --export=ALL
