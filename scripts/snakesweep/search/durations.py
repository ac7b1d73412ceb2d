"""How long runs take: the one estimate that every stage plans with."""

import bisect
import math
from collections.abc import Iterable
from dataclasses import dataclass

from snakesweep.model.run import Run

#: The most seconds that a run is taken to need from the deadline, besides its own.
_OVERHEAD = 0.03
#: A run is overdue once it has taken this many times as long as expected.
_OVERDUE = 3.0
#: Seconds that a busy machine can add to any run.
SLACK = 0.25
#: A reported time agrees with the wall time if it is at least this share of it, less these
#: seconds for starting the program.
_AGREEING, _START_UP = 0.8, 0.05


@dataclass
class _Tally:
    runs: int = 0
    seconds: float = 0.0
    #: What the same instances had taken other configs, where that was known, and this one.
    usual: float = 0.0
    own: float = 0.0
    longest: float = 0.0

    @property
    def mean(self) -> float:
        return self.seconds / max(self.runs, 1)


class Durations:
    """Seconds for which runs hold their slot. All are 0 before the first run."""

    def __init__(self) -> None:
        self._sorted: list[float] = []
        self._all = _Tally()
        self._configs: dict[str, _Tally] = {}
        self._instances: dict[str, _Tally] = {}
        #: When this invocation began to plan, with the runs and their seconds until then.
        self._began: tuple[float, int, float] | None = None
        self._overhead = _OVERHEAD
        #: What a new config takes from the deadline besides its runs: its build, and choosing it.
        self.per_config = 0.0
        self._configs_before = 0

    def add(self, run: Run) -> None:
        if not run.wall:  # it was refused
            return
        bisect.insort(self._sorted, run.busy)
        own = self._configs.setdefault(run.id, _Tally())
        there = self._instances.setdefault(run.instance, _Tally())
        own.usual = own.usual + (there.mean if there.runs else run.busy)
        own.own = own.own + run.busy
        for tally in (self._all, own, there):
            tally.runs, tally.seconds = tally.runs + 1, tally.seconds + run.busy
            tally.longest = max(tally.longest, run.busy)

    def note_time(self, spent: float, slots: int) -> None:
        """The time that the runs do not account for is overhead."""
        self._began = began, runs, seconds = self._began or (
            spent,
            self._all.runs,
            self._all.seconds,
        )
        self._configs_before = self._configs_before if spent > began else len(self._configs)
        if self._all.runs > runs:
            idle = spent - began - (self._all.seconds - seconds) / slots
            self._overhead = min(max(idle, 0) / (self._all.runs - runs), _OVERHEAD)
            rest = max(idle - self._overhead * (self._all.runs - runs), 0)
            self.per_config = rest / max(len(self._configs) - self._configs_before, 1)

    def quantile(self, share: float) -> float:
        known = self._sorted
        return known[min(int(share * len(known)), len(known) - 1)] if known else 0.0

    def of(self, config_id: str | None = None, instance: str = "") -> float:
        """One run: of an average config unless this one has run, and likewise for the instance."""
        own = self._configs.get(config_id or "")
        there = self._instances.get(instance) if instance else None
        if own and there:
            return there.mean * own.own / own.usual if own.usual else there.mean
        return (own or there or self._all).mean

    def pace(self, ids: Iterable[str], side_by_side: int) -> float:
        """What one run of these configs takes from the deadline, on average."""
        seconds = [self.of(name) for name in ids] or [self.of()]
        return sum(seconds) / len(seconds) / max(side_by_side, 1) + self._overhead

    def overdue_after(self, config_id: str, instance: str) -> float:
        """On an instance that nobody has finished, only the longest run so far is a guide."""
        own = self._configs.get(config_id, self._all)
        usual = self.of(config_id, instance) if instance in self._instances else own.longest
        return _OVERDUE * usual + SLACK if self._sorted else float("inf")


class Clocks:
    """Whether the times that runs report go with their wall times."""

    def __init__(self) -> None:
        self._agree: dict[str, bool] = {}
        #: Whether any run has reported a time of its own.
        self.have_differed = False

    def add(self, run: Run) -> None:
        if run.outcome == "completed" and run.elapsed is not None:
            agrees = run.elapsed >= _AGREEING * run.wall - _START_UP
            self._agree[run.id] = agrees and self._agree.get(run.id, True)
            self.have_differed |= not math.isclose(run.elapsed, run.wall, rel_tol=1e-6)

    @property
    def has_runs(self) -> bool:
        return bool(self._agree)

    def agree_for(self, config_id: str) -> bool:
        """Only its own runs can show that: another config's set-up may be far shorter."""
        return self._agree.get(config_id, False)
