"""Dropping a sweep's finished jobs. Snakemake keeps some 15 kB for every job that it has seen."""

from typing import Any

from snakesweep.drivers.snakemake import compat
from snakesweep.drivers.snakemake.ownership import is_sweep_job

_BATCH = 500


def forget_finished_jobs(workflow: Any) -> None:
    """Main thread only."""
    if not compat.has(compat.FORGETTING):
        return
    dag = workflow.dag
    if len(dag._checked_jobs) < _BATCH:
        return
    gone = {job for job in dag._checked_jobs if job not in dag._dependencies and is_sweep_job(job)}
    if len(gone) < _BATCH:
        return
    for owner in (dag, workflow.scheduler, *getattr(dag, "dag_processors", ())):
        for jobs in list(vars(owner).values()):
            if isinstance(jobs, set):
                jobs.difference_update(gone)
    for table in (dag._reason, dag._priority, dag._n_until_ready, dag.depending):
        for job in gone:
            table.pop(job, None)
    for index in (dag.job_factory.cache, dag._seen_outputs):
        for key in [key for key, job in index.items() if job in gone]:
            del index[key]
    dag._deferred_temp_jobs[:] = [job for job in dag._deferred_temp_jobs if job not in gone]
    for job in gone & dag._jobid.keys():  # the next id is this table's length
        dag._jobid[object()] = dag._jobid.pop(job)
