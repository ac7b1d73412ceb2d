"""What a run or build job asks Snakemake for. Each method is a directive's function."""

from collections.abc import Callable
from typing import Any

from snakesweep.drivers.backends.backend import Job

Wildcards = Any

_TOP_PRIORITY = 10**7


class Resources:
    """`job` finds a job on this host; `resources` finds a cluster job's, else nothing."""

    def __init__(
        self,
        job: Callable[[Wildcards], Job | None],
        resources: Callable[[Wildcards], dict[str, Any]],
    ) -> None:
        self._job, self._resources = job, resources

    def priority(self, wildcards: Wildcards) -> float:
        """The order of admission."""
        job = self._job(wildcards)
        return _TOP_PRIORITY - job.rank if job else 0

    def threads(self, wildcards: Wildcards) -> int:
        job = self._job(wildcards)
        return self.cpus_per_task(wildcards) or (job.width if job else 1)

    def cpus_per_task(self, wildcards: Wildcards) -> int | None:
        """Unlike `threads`, Snakemake does not cut this down to --cores."""
        return self._resources(wildcards).get("threads")

    def tasks(self, wildcards: Wildcards) -> int | None:
        return self._resources(wildcards).get("tasks")

    def mpi(self, wildcards: Wildcards) -> str | None:
        return self._resources(wildcards).get("mpi")

    def runtime(self, wildcards: Wildcards) -> int | None:
        return self._resources(wildcards).get("runtime")
