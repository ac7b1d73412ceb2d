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
    """All times are those of `clock`. Any thread may read them.

    `closing` gives the cost of the reports. Without it, closing takes no time on this clock.
    """

    def __init__(
        self, settings: Settings, clock: Clock, closing: Callable[[], Cost] | None = None
    ) -> None:
        self.clock, self._margin, self._closing = clock, settings.margin, closing
        self.elapse = resolve_elapse(settings, clock)
        # A deadline that had passed before we started is beyond saving: finish properly.
        in_time = self.elapse is not None and clock.spent() < self.elapse - _LEAVING
        self._close_by = self.elapse if self.elapse and in_time and closing else math.inf
        self._requested = self._reached = math.inf
        self._halted = False

    @property
    def is_halted(self) -> bool:
        """Whether nothing more starts."""
        return self._halted

    @property
    def has_closing_cost(self) -> bool:
        return self._closing is not None

    @property
    def was_stopped(self) -> bool:
        return self._requested < math.inf

    def deadline(self) -> Deadline:
        """What planning goes by."""
        margin = self._present_margin()
        if not self.was_stopped:
            return Deadline(self.elapse, margin)
        return Deadline(self.stop_at() + margin, margin)

    def stop_at(self) -> float:
        """When runs are stopped: at `elapse - margin`, or sooner if closing needs longer."""
        if self.elapse is None:
            return self._requested
        return min(self.elapse - self._present_margin(), self._requested)

    def time_to_run(self) -> float:
        return self.stop_at() - self.clock.spent()

    def time_to_start(self) -> float:
        return 0.0 if self._halted else self.time_to_run()

    def time_to_close(self) -> float:
        slowdown = self._closing().slowdown if self._closing else 1.0
        return self._close_by - _LEAVING * math.sqrt(slowdown) - self.clock.spent()

    def note_stopped_run(self) -> None:
        """Closing may since have been found cheaper, but that is no time to start it again in."""
        self._reached = min(self._reached, self.clock.spent())

    def stop_runs_in(self, seconds: float) -> None:
        """Bring the deadline forward. The reports still get all the time that they need."""
        self._requested = min(self.stop_at(), self.clock.spent() + seconds)

    def halt(self, within: float = math.inf) -> None:
        """Start nothing more, and close `within` seconds."""
        self._halted = True
        self._close_by = min(self._close_by, self.clock.spent() + within)

    def _present_margin(self) -> float:
        if self.elapse is None:
            return self._margin
        closing = 0.0
        if self._closing:
            cost = self._closing()
            closing = _STOPPING + _LEAVING * cost.slowdown + 3 * cost.tables
            closing += min(2 * cost.marginals + cost.pairs, _ANALYSIS_SHARE * self.elapse)
        return max(self._margin, closing, self.elapse - self._reached)
