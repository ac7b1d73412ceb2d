"""What a job asks a cluster for."""

import math
import time
from collections.abc import Mapping
from typing import Any

from snakesweep import limits
from snakesweep.drivers.backends.backend import BuildJob, Job
from snakesweep.run.side_commands import untimed_limit
from snakesweep.settings.model import Settings

#: Seconds and MiB that a job needs besides its runs, to start Snakemake twice.
_START_UP, _OWN_MEMORY = 90, 300
BUILD_SECONDS = 3600
_MEMORY = ("mem", "mem_mb", "mem_mib")


def seconds_of_run(settings: Settings) -> float:
    """The longest that a run's job can take."""
    recipe = settings.recipe
    launches = 1 + settings.warmup
    untimed = len([command for command in (recipe.check, recipe.judge) if command])
    if recipe.prepare:
        untimed += launches
    if recipe.service:
        launches += 1
    seconds = launches * settings.timeout + _START_UP
    return seconds + untimed * untimed_limit(settings.time_limit or 0)


def request_of(job: Job, settings: Settings, seconds: float | None = None) -> dict[str, Any]:
    """A job's resources. With no `timeout` and no deadline, the scheduler sets its time limit."""
    config, recipe = job.config, settings.recipe
    seconds = seconds or (BUILD_SECONDS if isinstance(job, BuildJob) else seconds_of_run(settings))
    if deadline := job.spec.get("deadline"):  # nothing runs past it
        seconds = min(seconds, deadline - time.time())
    runtime = max(math.ceil(seconds / 60), 1) if seconds < math.inf else None
    if isinstance(job, BuildJob):
        return {"threads": 1, "tasks": 1, "runtime": runtime}
    memory = None
    if settings.memory:
        programs = 2 if recipe.service else 1  # the server and its client may each hold `memory`
        memory = programs * math.ceil(settings.memory / limits.MIB) + _OWN_MEMORY
    # Slurm's executor wraps a job in `srun -n1` unless the resource `mpi` is there at all,
    # and refuses a non-empty `mpi` for a single job.
    mpi = None
    if config.ranks > 1:
        mpi = "srun"
    elif recipe.launcher:
        mpi = ""
    return {
        "threads": config.omp,
        "tasks": config.ranks,
        "mpi": mpi,
        "runtime": runtime,
        "exclusive": settings.exclusive,
        "mem_mb": memory,
    }


def combined(
    resources: Mapping[str, Any],
    request: Mapping[str, Any],
    overrides: Mapping[str, Any],
    is_generic: bool,
) -> dict[str, Any]:
    """The resources to submit a job with: its `request`, merged into its rule's and the profile's.

    `overrides` are those of --set-resources, which win.
    The generic executor's submit command gets what is optional through `slurm_extra`.
    """
    merged = dict(resources)
    sets_memory = any(name in overrides for name in _MEMORY)
    if request.get("mem_mb") and not sets_memory and "mem_mb_per_cpu" not in overrides:
        merged = {name: value for name, value in merged.items() if name not in _MEMORY}
        merged["mem_mb"], sets_memory = request["mem_mb"], True
    if sets_memory and "mem_mb_per_cpu" not in overrides:  # Slurm's executor would prefer this
        merged.pop("mem_mb_per_cpu", None)
    extra = [merged.get("slurm_extra", "")]
    if request.get("exclusive"):
        extra.append("--exclusive")
    if sets_memory and is_generic and "mem_mb" in merged:
        extra.append(f"--mem={merged['mem_mb']}")
    merged["slurm_extra"] = " ".join(filter(None, extra))
    if merged.get("gpu") or "gpu" in str(merged.get("gres", "")):
        merged.setdefault("tasks_per_gpu", 0)  # else it takes the ranks for that number
    return merged
