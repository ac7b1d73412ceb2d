"""What a median hides: a config's bad runs, rare or mild. `switch` and gates allow for them."""

import statistics
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from snakesweep.model.numbers import clamped
from snakesweep.model.objective import Objective
from snakesweep.stats.gain import Gain

#: A run is far off if it is this many times worse than its config usually is on that instance.
_FAR_OFF = 2.0
#: So many extra far-off runs hold a claim back, and so many count as a loss.
_SUSPECT, _ERRATIC = 2, 8
#: With 95% confidence, 60 runs without a bad one rule out a rate of 5%, and 30 one of 10%.
SAFE_RUNS, WARY_RUNS = 60, 30

#: By instance, the values of a config's runs.
Values = Mapping[Any, Sequence[float]]


class Tail(NamedTuple):
    """A config's bad runs. With the defaults, it has none."""

    runs: int = 1
    far_off: int = 0
    #: The share by which its average run is worse than its usual one; and the same if no run
    #: counted as more than far off.
    loss: float = 0.0
    mild_loss: float = 0.0


class Tails(NamedTuple):
    """Of the two configs of a comparison."""

    own: Tail = Tail()
    other: Tail = Tail()

    @property
    def extra_runs(self) -> float:
        """The first config's far-off runs beyond twice the other's rate of them."""
        return self.own.far_off - 2 * self.other.far_off * self.own.runs / self.other.runs

    @property
    def is_erratic(self) -> bool:
        return self.extra_runs >= _ERRATIC

    def cast_doubt(self, gain: Gain, least: float) -> bool:
        """Whether far-off runs, or milder ones on average, hold back a claim of that gain."""
        on_average = gain.value - (self.own.mild_loss - self.other.mild_loss)
        is_suspect = self.extra_runs >= (_SUSPECT if self.own.runs >= WARY_RUNS else 1)
        return is_suspect or (gain.relative and on_average < least)

    def passes(self, gain: Gain | None, tolerance: float) -> bool | None:
        """A gate's answer. Bad runs count only if they put the average loss over `tolerance`."""
        answer = gain.passes(tolerance) if gain else None
        if not gain or not gain.relative:
            return answer
        if gain.value - (1 - gain.value) * (self.own.loss - self.other.loss) >= -tolerance:
            return answer
        if self.is_erratic:
            return False
        return None if answer and self.cast_doubt(gain, -tolerance) else answer


def tails_of(own: Values, other: Values, objective: Objective) -> Tails:
    return Tails(_tail(own, other, objective), _tail(other, {}, objective))


def _tail(own: Values, rival: Values, objective: Objective) -> Tail:
    """A run that still beats what the rival usually gives is not far off. A mean hides nothing."""
    if objective.for_fresh_runs.folds_runs_by_mean:
        return Tail()
    middle = statistics.median_high if objective.sign > 0 else statistics.median_low
    far_off, ratios = 0, list[float]()
    for instance, values in own.items():
        measured = [value for value in values if value != objective.penalty]
        if min(values) <= 0 or not measured:
            continue
        bars = [middle(values) * _FAR_OFF**-objective.sign]
        if instance in rival:
            bars.append(middle(rival[instance]))
        far_off += sum(all(objective.beats(bar, value) for bar in bars) for value in measured)
        usual = statistics.median(measured)
        ratios += (value / usual for value in measured)
    mild = [clamped(ratio, 1 / _FAR_OFF, _FAR_OFF) for ratio in ratios]
    losses = (objective.sign * (1 - statistics.fmean(one or [1.0])) for one in (ratios, mild))
    return Tail(max(sum(map(len, own.values())), 1), far_off, *losses)
