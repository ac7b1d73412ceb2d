# The jobs that run the user's commands, here or on a cluster node.
#
# Each declares only a marker. Snakemake deletes a job's outputs before it starts and after it
# fails, so the snapshot beside the marker must not be one.


rule measure_run:
    """One repetition of one config; or a cluster job that is handed many."""
    input:
        SWEEP.build_of_run,
    output:
        touch(SWEEP.path("runs/{sweep_folder}/.job-{sweep_job}")),
    priority: SWEEP.resources.priority
    threads: SWEEP.resources.threads
    resources:
        tasks=SWEEP.resources.tasks,
        cpus_per_task=SWEEP.resources.cpus_per_task,
        mpi=SWEEP.resources.mpi,
        runtime=SWEEP.resources.runtime,
    run:
        SWEEP.perform(wildcards)


rule build_program:
    """One distinct rendering of the setting `build`."""
    output:
        touch(SWEEP.path("builds/{sweep_folder}/.job-{sweep_job}")),
    threads: SWEEP.resources.threads
    resources:
        tasks=SWEEP.resources.tasks,
        cpus_per_task=SWEEP.resources.cpus_per_task,
        runtime=SWEEP.resources.runtime,
    run:
        SWEEP.perform(wildcards)
