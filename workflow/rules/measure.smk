# The jobs that run the user's commands, here or on a cluster node.
#
# Each declares only a marker. Snakemake deletes a job's outputs before it starts and after it
# fails, so the snapshot beside the marker must not be one.


rule measure_run:
    """One repetition of one config."""
    input:
        SWEEP.build_of_run,
    output:
        touch(SWEEP.path("runs/{sweep_folder}/.job-{sweep_job}")),
    priority: SWEEP.needs.priority
    threads: SWEEP.needs.threads
    resources:
        tasks=SWEEP.needs.tasks,
        cpus_per_task=SWEEP.needs.cpus_per_task,
        mpi=SWEEP.needs.mpi,
        runtime=SWEEP.needs.runtime,
        slurm_extra=SWEEP.needs.slurm_extra,
    run:
        SWEEP.perform(wildcards)


rule build_program:
    """One distinct rendering of the setting `build`."""
    output:
        touch(SWEEP.path("builds/{sweep_folder}/.job-{sweep_job}")),
    threads: SWEEP.needs.threads
    resources:
        tasks=SWEEP.needs.tasks,
        cpus_per_task=SWEEP.needs.cpus_per_task,
        runtime=SWEEP.needs.runtime,
    run:
        SWEEP.perform(wildcards)
