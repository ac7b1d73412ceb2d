"""What two configs' runs of a suite show of each of its benchmarks."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from snakesweep.model.objective import SCORE, Objective
from snakesweep.model.run import Run
from snakesweep.stats.claims.intervals import Block, compare_values
from snakesweep.stats.claims.tails import Tail, Tails
from snakesweep.stats.gain import Gain
from snakesweep.stats.suite import measured_benchmarks

#: The verdicts of a benchmark that only the first config has, and of one that only the other has.
NEW, GONE = "new", "gone"


class Benchmark(NamedTuple):
    name: str
    verdict: str
    #: The first config's gain over the other; None if the runs give no interval.
    gain: Gain | None = None
    #: The two configs' figures, and the share by which the first seems to be better.
    figures: tuple[float, float] | None = None
    seeming_gain: float = 0.0
    tails: Tails = Tails()

    def passes(self, tolerance: float) -> bool | None:
        """As `Tails.passes`."""
        if self.verdict in (NEW, GONE):
            return self.verdict == NEW
        return self.tails.passes(self.gain, tolerance)


def compare_benchmarks(
    blocks: Sequence[Block],
    instances: Iterable[str],
    objective: Objective,
    alpha: float,
    drift: float = 0.0,
) -> list[Benchmark]:
    """The worst first. All intervals together miss with the chance `alpha`.

    Each is widened by the share `drift`. One of `instances` that has no block yet stands for its
    benchmarks, as unclear. Empty if the objective is no figure of a suite.
    """
    if not objective.is_of_benchmarks:
        return []
    objective = objective.for_fresh_runs._replace(penalty=None, aggregate=None)
    pairs: dict[str, list[tuple[float, float]]] = {}
    new: dict[str, None] = {}
    gone: dict[str, None] = {}
    for block in blocks:
        own, other = (_values(run, objective) for run in block)
        if block[0].is_bound or not other:
            continue
        new.update(dict.fromkeys(name for name in own if name not in other))
        for name, value in other.items():
            if name in own:
                pairs.setdefault(name, []).append((own[name], value))
            else:
                gone[name] = None
    shared = [name for name in pairs if name not in gone]
    compared = [
        _compared(name, pairs[name], objective, alpha / len(shared), drift) for name in shared
    ]
    # Among many benchmarks, some meet the machine's bad moments more often by chance.
    usual = Tail(*map(max, zip(Tail(), *(one.tails.other for one in compared), strict=True)))
    compared = [one._replace(tails=Tails(one.tails.own, usual)) for one in compared]
    paired = {own.instance for own, _ in blocks}
    unpaired = [name for name in instances if name and name not in paired]
    compared.sort(key=lambda one: (one.verdict != "worse", one.seeming_gain))
    return [
        *(Benchmark(name, GONE) for name in gone),
        *compared,
        *(Benchmark(f"all on {name}", "unclear") for name in unpaired),
        *(Benchmark(name, NEW) for name in new if name not in pairs and name not in gone),
    ]


def all_pass(benchmarks: Sequence[Benchmark], tolerance: float) -> bool | None:
    """A gate's answer: it fails if any one does. None while that is undecided."""
    answers = {one.passes(tolerance) for one in benchmarks}
    if False in answers:
        return False
    return True if answers == {True} else None


def need_more_runs(benchmarks: Sequence[Benchmark], tolerance: float) -> bool:
    """Whether the gate is undecided; or has failed, and further benchmarks seem to fail it too."""
    if all_pass(benchmarks, tolerance) is None:
        return True
    undecided = (one for one in benchmarks if one.passes(tolerance) is None)
    return any(one.seeming_gain < -2 * tolerance for one in undecided)


def _values(run: Run, objective: Objective) -> Mapping[str, float]:
    """Each measured benchmark's value of the objective. On each instance it is another benchmark.

    A run that failed has none, whatever it printed, so a penalty cannot hide it from a gate.
    """
    if run.outcome != "completed":
        return {}
    is_rate = objective.suite and objective.suite.gives_times and objective.metric is SCORE
    place = f" on {run.instance}" if run.instance else ""
    return {
        name + place: 1 / value if is_rate else value
        for name, value in measured_benchmarks(run).items()
    }


def _compared(
    name: str, pairs: list[tuple[float, float]], objective: Objective, alpha: float, drift: float
) -> Benchmark:
    gain, figures, _, tails = compare_values([pairs], objective, alpha, 1)
    gain = gain and gain.widened(drift)
    own, other = figures or (0.0, 0.0)
    seeming_gain = objective.sign * (own - other) / (abs(other) or 1.0)
    return Benchmark(name, gain.verdict if gain else "unclear", gain, figures, seeming_gain, tails)
