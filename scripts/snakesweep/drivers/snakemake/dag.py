"""A sweep's place in Snakemake's DAG: which jobs are its own, and which of the host's it needs."""

import contextlib
import fnmatch
import glob
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from snakesweep.drivers.snakemake import compat
from snakesweep.errors import SweepError
from snakesweep.settings.dependencies import dependencies
from snakesweep.settings.validation import validate
from snakesweep.store.table import read_table

#: Finished jobs are dropped this many at a time, as each time costs a pass over all tables.
_BATCH = 500


def sweep_of(rule: Any) -> object | None:
    """The sweep that this rule's body calls, if any.

    Neither its name nor its file would tell: a module's rules are renamed, and may come from a URL.
    """
    if "sweep_round" not in rule.wildcard_names:
        return None
    body = rule.run_func
    if "SWEEP" not in body.__code__.co_names:
        return None
    sweep: object | None = body.__globals__.get("SWEEP")
    return sweep


def is_sweep_job(job: Any) -> bool:
    return not job.is_group() and sweep_of(job.rule) is not None


def forget_finished_jobs(workflow: Any) -> None:
    """Drop the sweep's finished jobs, of which Snakemake keeps 15 kB each. Main thread only."""
    if not compat.can_forget_jobs():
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


def made_by_host(workflow: Any, config: Mapping[str, Any], workdir: Path) -> list[str]:
    """The sweep's files that a rule of the host makes, each spelt as that rule spells it."""
    given = validate(config)
    rules = [rule for rule in workflow.rules if not sweep_of(rule)]
    fixed = [rule for rule in rules if not rule.wildcard_names]
    outputs = [str(output) for rule in fixed for output in rule.output]
    found: dict[str, None] = {}
    for path, is_certain in dependencies(given, workdir, _table_programs(given, workdir)):
        relative = os.path.relpath(path, workdir)
        if is_certain:  # a glob or a folder, which some outputs may fill
            patterns = (relative, f"{glob.escape(relative)}/*")
            inside = (
                o for o in outputs if _matches(os.path.relpath(workdir / o, workdir), patterns)
            )
            found.update(dict.fromkeys(inside))
        # A rule with wildcards matches many a word that is no file.
        is_file = (is_certain and not glob.has_magic(relative)) or os.path.isfile(path)
        makers = rules if is_file else fixed
        for spelling in (relative, f"./{relative}", str(path)):
            if any(rule.is_producer(spelling) for rule in makers):
                found[spelling] = None
                break
    return list(found)


def _matches(path: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatch.fnmatchcase(path, pattern) for pattern in patterns)


def _table_programs(given: Mapping[str, Any], workdir: Path) -> set[str]:
    with contextlib.suppress(KeyError, SweepError):  # no table, or none yet
        table = read_table(workdir / os.path.expanduser(given["configs"]))
        return {config.bin for config in table.configs if config.bin}
    return set()
