"""When a sweep's runs must stop and when it must have closed: by its deadline, or on request."""

import math
from collections.abc import Callable

from snakesweep.control.clock import Clock, resolve_elapse
from snakesweep.planning.cutoff import Deadline
from snakesweep.report.refresher import Cost
from snakesweep.settings.model import Settings

#: Seconds on an idle machine to end the runs, and to leave once all is written.
_STOPPING, _LEAVING = 0.3, 0.45
#: At most this share of `elapse` is kept for the parts of the reports that can be skipped.
_ANALYSIS_SHARE = 0.1


class Timetable:
    """All times are seconds from the start of the process."""

    def __init__(self, settings: Settings, clock: Clock) -> None:
        self.clock, self._margin = clock, settings.margin
        self.elapse = resolve_elapse(settings, clock)
        #: What planning goes by.
        self.deadline = Deadline(self.elapse, settings.margin)
        # A deadline that had passed before we started is beyond saving: finish properly.
        in_time = self.elapse is not None and clock.spent() < self.elapse - _LEAVING
        self._close_by = self.elapse if self.elapse and in_time else math.inf
        self._requested = self._reached = math.inf
        #: Once this is set, nothing more starts.
        self.stopping = False
        #: The cost of the reports, and how many times slower than idle the machine is.
        self.closing_cost: Callable[[], tuple[Cost, float]] = lambda: (Cost(0, 0, 0), 1.0)

    @property
    def was_stopped(self) -> bool:
        return self._requested < math.inf

    def stop_at(self) -> float:
        """When runs are stopped: at `elapse - margin`, or sooner if closing needs longer."""
        if self.elapse is None:
            return self._requested
        cost, slowdown = self.closing_cost()
        closing = _STOPPING + _LEAVING * slowdown + 3 * cost.tables
        closing += min(2 * cost.marginals + cost.pairs, _ANALYSIS_SHARE * self.elapse)
        self.deadline.margin = max(self._margin, closing, self.elapse - self._reached)
        return min(self.elapse - self.deadline.margin, self._requested)

    def note_stopped_run(self) -> None:
        """Closing may since have been found cheaper, but that is no time to start it again in."""
        self._reached = min(self._reached, self.clock.spent())

    def stop_runs_in(self, seconds: float) -> None:
        """Bring the deadline forward. The reports still get all the time that they need."""
        self._requested = min(self.stop_at(), self.clock.spent() + seconds)
        self.deadline.elapse = self._requested + self.deadline.margin

    def close_within(self, seconds: float) -> None:
        self._close_by = min(self._close_by, self.clock.spent() + seconds)

    def time_to_run(self) -> float:
        return self.stop_at() - self.clock.spent()

    def time_to_start(self) -> float:
        return 0.0 if self.stopping else self.time_to_run()

    def time_to_close(self) -> float:
        return self._close_by - _LEAVING * math.sqrt(self.closing_cost()[1]) - self.clock.spent()
