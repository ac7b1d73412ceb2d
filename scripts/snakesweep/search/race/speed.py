"""Changes in the machine's speed during a search on one input, found by running configs again.

One config, the reference, is run now and then. Two of its runs in a row that leave its usual level
show a change. Halving then finds when that came: the config that ran half-way between is run again,
and its new value either agrees with its old one or not.
"""

import bisect
import itertools
import math
import statistics
from typing import NamedTuple

from snakesweep.model.objective import Objective
from snakesweep.model.run import Run

#: A run leaves the level if it is off by this many deviations, and by this share.
_DEVIATIONS, _LEAST_CHANGE = 3.0, 0.04
#: The median distance between two runs, in deviations of normal noise.
_MEDIAN_DISTANCE = 0.954


class _Reading(NamedTuple):
    #: Its run's place in the order of all runs, and the logarithm of its value.
    place: int
    size: float


class Speed:
    def __init__(self, objective: Objective) -> None:
        self._objective = objective
        #: Each run's config, in the order of the runs; and by run name, its place there.
        self._configs: list[str] = []
        self._places: dict[str, int] = {}
        self._readings: dict[str, list[_Reading]] = {}
        #: The first config that gave a value.
        self.reference: str | None = None
        #: The places at which the speed changed, and the reference's level before and after each.
        self._changes: list[int] = []
        self._levels: list[float] = []
        #: A config whose next run would settle whether, or when, the speed changed.
        self.in_doubt: str | None = None

    @property
    def has_changed(self) -> bool:
        return bool(self._changes)

    @property
    def runs_since_reference(self) -> int:
        last = self._readings[self.reference][-1].place if self.reference else 0
        return len(self._configs) - last

    def add(self, run: Run) -> bool:
        """Returns whether earlier runs now have other factors."""
        value = run.measured(self._objective)
        if value is None or value <= 0 or run.is_wrong:
            return False
        readings = self._readings.setdefault(run.id, [])
        readings.append(_Reading(len(self._configs), math.log(value)))
        self._places[run.name] = len(self._configs)
        self._configs.append(run.id)
        self.reference = self.reference or run.id
        if run.id not in (self.reference, self.in_doubt):
            return False
        had_changed = self.has_changed
        self._find_changes()
        return had_changed or self.has_changed

    def factor(self, run: Run) -> float:
        """What its value must be multiplied by, to be that of a run made now."""
        if not self._changes or run.name not in self._places:
            return 1.0
        then = self._levels[bisect.bisect(self._changes, self._places[run.name])]
        return math.exp(self._levels[-1] - then)

    def _find_changes(self) -> None:
        self.in_doubt = None
        stretches = self._steady_stretches()
        self._levels = [statistics.fmean(one.size for one in stretch) for stretch in stretches]
        self._changes = [
            self._place_of_change(before[-1].place, after[0].place, new - old)
            for (before, after), (old, new) in zip(
                itertools.pairwise(stretches), itertools.pairwise(self._levels), strict=True
            )
        ]

    def _steady_stretches(self) -> list[list[_Reading]]:
        """The reference's runs, cut where its level changed. A single odd run is left out."""
        first, *others = self._readings[self.reference or ""]
        distances = [abs(b.size - a.size) for a, b in itertools.pairwise([first, *others])]
        deviation = statistics.median(distances) / _MEDIAN_DISTANCE if len(distances) > 2 else 0.0
        reach = max(_DEVIATIONS * deviation, _LEAST_CHANGE)
        stretches, odd = [[first]], None
        for reading in others:
            gap = reading.size - statistics.fmean(one.size for one in stretches[-1])
            if abs(gap) <= reach:
                stretches[-1].append(reading)
                odd = None
            elif odd and abs(reading.size - odd.size) < abs(gap) / 2:
                stretches.append([odd, reading])
                odd = None
            else:
                # After two odd runs that also disagree, it is the noise that is large.
                is_first_odd, odd = odd is None, reading
                self.in_doubt = self.reference if is_first_odd and reading is others[-1] else None
        return stretches

    def _place_of_change(self, before: int, after: int, size: float) -> int:
        """The first place with the new speed. That of `before` had the old one."""
        known_new = after
        while after - before > 1:
            middle = (before + after) // 2
            readings = self._readings[self._configs[middle]]
            again = next((one for one in readings if one.place > known_new), None)
            if again is None:
                self.in_doubt = self.in_doubt or self._configs[middle]
                return middle + 1
            moved = again.size - next(one.size for one in readings if one.place == middle)
            if abs(moved - size) < abs(moved):
                before = middle
            else:
                after = middle
        return after
