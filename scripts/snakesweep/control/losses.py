"""Jobs that end without a snapshot, as when pre-empted or suspended. They are no evidence."""

from collections import Counter

from snakesweep.backends.jobs import Job, RunJob
from snakesweep.control.core import Core
from snakesweep.errors import SweepError

_MOST = 4


class Losses:
    def __init__(self, core: Core) -> None:
        self._core, self._writer = core, core.journal
        self._counts: Counter[str] = Counter()

    @property
    def gave_up(self) -> bool:
        return max(self._counts.values(), default=0) >= _MOST

    def note(self, job: Job) -> None:
        """Its stage admits it again, up to a limit."""
        name = job.label
        self._counts[name] += 1
        if (count := self._counts[name]) < _MOST:
            self._writer.warn(
                f"the job of {name} was lost or suspended (attempt {count}); it runs again"
            )
            return
        trouble = f"the job of {name} was lost {_MOST} times"
        if not isinstance(job, RunJob) or not self._writer.standings.runs:
            raise SweepError(f"{trouble}. Look in the scheduler's log for the cause, and rerun.")
        self._writer.warn(f"{trouble}; a rerun will try it again")
        self._core.withdraw(job.config.id)
