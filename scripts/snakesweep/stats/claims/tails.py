"""What a median hides: a config's bad runs, rare or mild. `switch` and gates allow for them."""

import statistics
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from snakesweep.model.numbers import clamped
from snakesweep.model.objective import Objective
from snakesweep.stats.gain import Gain
from snakesweep.stats.sequential import Cells

#: A run is far off if it is this many times worse than its config usually is on that instance.
_FAR_OFF = 2.0
#: So many extra far-off runs hold a claim back, and so many count as a loss.
SUSPECT, ERRATIC = 2, 8
#: With 95% confidence, 60 runs without a bad one rule out a rate of 5%, and 30 one of 10%.
SAFE_RUNS, WARY_RUNS = 60, 30

#: By instance, the values of a config's runs.
Values = Mapping[str, Sequence[float]]


class Tail(NamedTuple):
    """A config's bad runs. With the defaults, it has none."""

    runs: int = 1
    far_off: int = 0
    #: The share by which its average run is worse than its usual one; and the same if no run
    #: counted as more than far off.
    loss: float = 0.0
    mild_loss: float = 0.0

    def extra_runs(self, other: "Tail") -> float:
        """Its far-off runs beyond twice the other's rate of them."""
        return self.far_off - 2 * other.far_off * self.runs / other.runs


class Tails(NamedTuple):
    """Of the two configs of a comparison."""

    own: Tail = Tail()
    other: Tail = Tail()

    def clipped_mean_gain(self, gain: Gain) -> float:
        """The gain in the mean, with each run clipped to half and twice its config's median."""
        return gain.value - (self.own.mild_loss - self.other.mild_loss)

    def passes(self, gain: Gain | None, tolerance: float) -> bool | None:
        """A gate's answer. It is `Gain.passes`, unless bad runs make the average loss too large."""
        answer = gain.passes(tolerance) if gain else None
        if not gain or not gain.relative:
            return answer
        extra = self.own.extra_runs(self.other)
        on_average = gain.value - (1 - gain.value) * (self.own.loss - self.other.loss)
        is_costly = on_average < -tolerance
        if is_costly and extra >= ERRATIC:
            return False
        is_suspect = is_costly and extra >= (SUSPECT if self.own.runs >= WARY_RUNS else 1)
        is_in_doubt = is_suspect or self.clipped_mean_gain(gain) < -tolerance
        return None if answer and is_in_doubt else answer


def tails_of(cells: Cells, objective: Objective) -> Tails:
    own, other = (
        {str(place): [pair[side] for pair in pairs] for place, pairs in enumerate(cells)}
        for side in (0, 1)
    )
    return Tails(tail_of(own, other, objective), tail_of(other, {}, objective))


def tail_of(own: Values, rival: Values, objective: Objective) -> Tail:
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
