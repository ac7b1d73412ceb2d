"""What two configs' runs of a suite show of each of its benchmarks."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from snakesweep.model.objective import SCORE, Objective
from snakesweep.model.run import Run
from snakesweep.stats.claims.intervals import Block, gain_of
from snakesweep.stats.gain import Gain
from snakesweep.stats.sequential import figures_of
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

    def passes(self, tolerance: float) -> bool | None:
        """As `Gain.passes`."""
        if self.verdict in (NEW, GONE):
            return self.verdict == NEW
        return self.gain.passes(tolerance) if self.gain else None


def compare_benchmarks(
    blocks: Iterable[Block], objective: Objective, alpha: float, drift: float = 0.0
) -> list[Benchmark]:
    """The worst first. All intervals together miss with the chance `alpha`.

    Each is widened by the share `drift`. Empty if the objective is no figure of a suite.
    """
    if not objective.is_of_benchmarks:
        return []
    objective = objective.for_fresh_runs._replace(penalty=None)
    cells: dict[str, dict[str, list[tuple[float, float]]]] = {}
    new: dict[str, None] = {}
    gone: dict[str, None] = {}
    for block in blocks:
        if not all(run.benchmarks and run.outcome == "completed" for run in block):
            continue
        own, other = (_values(run, objective) for run in block)
        new.update(dict.fromkeys(name for name in own if name not in other))
        for name, value in other.items():
            if name in own:
                pairs = cells.setdefault(name, {}).setdefault(block[0].instance, [])
                pairs.append((own[name], value))
            else:
                gone[name] = None
    shared = [name for name in cells if name not in gone]
    compared = [
        _compared(name, list(cells[name].values()), objective, alpha / len(shared), drift)
        for name in shared
    ]
    compared.sort(key=lambda one: (one.verdict != "worse", one.seeming_gain))
    return [
        *(Benchmark(name, GONE) for name in gone),
        *compared,
        *(Benchmark(name, NEW) for name in new if name not in cells and name not in gone),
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
    """By name, each measured benchmark's value of the objective."""
    measured = measured_benchmarks(run)
    if objective.suite and objective.suite.gives_times and objective.metric is SCORE:
        return {name: 1 / seconds for name, seconds in measured.items()}
    return measured


def _compared(
    name: str,
    cells: list[list[tuple[float, float]]],
    objective: Objective,
    alpha: float,
    drift: float,
) -> Benchmark:
    own, other = figures_of(cells, objective)
    gain = gain_of(cells, objective, alpha, len(cells))
    gain = gain and gain.widened(drift)
    seeming_gain = objective.sign * (own - other) / (abs(other) or 1.0)
    return Benchmark(name, gain.verdict if gain else "unclear", gain, (own, other), seeming_gain)
