"""Whether one config is better than another, of the same round or of another. No pandas here."""

import math
import statistics
from collections.abc import Iterator
from functools import cached_property

from snakesweep.analysis.claims import Claims
from snakesweep.analysis.side import Side
from snakesweep.errors import SweepError
from snakesweep.model.plan import TEST, Standing
from snakesweep.model.run import Run
from snakesweep.model.units import clash
from snakesweep.stats.claims.benchmarks import GONE, Benchmark, all_pass, compare_benchmarks
from snakesweep.stats.claims.intervals import Block, Compared, compare
from snakesweep.stats.gain import NO_GAIN, Gain, gain_json
from snakesweep.stats.sequential import ALPHA
from snakesweep.stats.suite import SuiteFigures
from snakesweep.store.files import Json

#: Times from two occasions may differ by this share for no reason that their runs can show.
_DRIFT = 0.03
_FAR = 0.1
_TREND_RUNS = 8
_MOVED_SHOWN = 5


class Comparison:
    """Gains are those of `b` over `a`."""

    def __init__(self, a: Side, b: Side) -> None:
        self.a, self.b, self._objective = a, b, a.data.objective
        if b.data.objective.name != self._objective.name:
            raise SweepError(
                f"{a.label} was tuned for {self._objective.name}, and {b.label} for "
                f"{b.data.objective.name}. Say which to compare by with --objective."
            )
        units = [side.data.info.units for side in (a, b)]
        if (name := clash(*units)) in self._objective.metric.figure_names and name:
            raise SweepError(
                f"{a.label} has {name} in '{units[0][name]}', and {b.label} in '{units[1][name]}'. "
                "Measure both in one round, which converts them."
            )
        self.is_same_round = a.data.round.path == b.data.round.path
        if self._objective.suite and not self.is_same_round:  # B's figure is of A's benchmarks
            figures = SuiteFigures(self._objective)
            a.runs, b.runs = figures.of_all(a.runs), figures.of_all(b.runs)
        if a.fault and b.fault:
            raise SweepError(f"neither has a result: {a.label} is {a.fault}, {b.label} {b.fault}.")
        self._alpha = ALPHA / (a.picked_from + b.picked_from - 1)
        self._common = [name for name in a.by_instance if name in b.by_instance]
        #: The instances that both have run, with the same content.
        self.shared = [name for name in self._common if a.digests.get(name) == b.digests.get(name)]
        if (a.by_instance or b.by_instance) and not (self.shared or a.fault or b.fault):
            raise SweepError(
                f"{a.label} and {b.label} have run no instance in common, so nothing can be "
                "paired. Sweep both with the same 'instances'."
            )

    @cached_property
    def compared(self) -> Compared:
        a, b, objective = self.a, self.b, self._objective
        if a.fault or b.fault:
            return Compared()
        if self._side_by_side.blocks:
            return self._side_by_side
        blocks = _in_running_order(b.sound, a.sound, self.shared or [""])
        found = compare(blocks, objective, self._alpha, max(len(self.shared), 1))
        return found._replace(gain=found.gain and found.gain.widened(self.drift_allowance))

    @cached_property
    def benchmarks(self) -> list[Benchmark]:
        """Of a suite, the worst first."""
        a, b, objective = self.a, self.b, self._objective
        if not objective.is_of_benchmarks:
            return []
        claims = Claims(a.data)
        blocks, alpha, drift = self._suite_blocks(claims)
        instances = a.listed_instances if self.is_same_round and not b.fault else self.shared
        found = compare_benchmarks(blocks, instances, objective, alpha, drift)
        if self.is_same_round and claims.is_one_program(a.id, b.id):
            return [Benchmark(one.name, "unclear", NO_GAIN, one.figures) for one in found]
        return found

    def _suite_blocks(self, claims: Claims) -> tuple[list[Block], float, float]:
        """With their chance of error, and the allowance for drift. A run may lack benchmarks."""
        a, b = self.a, self.b
        if self._ran_together:
            stages, alpha = claims.runs_that_count(b.id, a.id, chosen=self._was_chosen)
            if blocks := a.data.evidence.blocks(b.id, a.id, *stages):
                return blocks, alpha, 0.0
        own, other = b.runs, [run for run in a.runs if run.benchmarks]
        return _in_running_order(own, other, self.shared or [""]), self._alpha, self.drift_allowance

    @property
    def gain(self) -> Gain | None:
        return NO_GAIN if self.is_itself and not self.a.fault else self.compared.gain

    @property
    def is_itself(self) -> bool:
        return self.is_same_round and self.a.id == self.b.id

    @cached_property
    def drift_allowance(self) -> float:
        """The share by which times may differ only because the two ran at different moments.

        A machine that slowed steadily during both sets of runs did so between them too.
        """
        if not self._objective.is_timed or self._side_by_side.blocks:
            return 0.0
        return max(_DRIFT, 0.0 if self.shared[1:] else _trend(self.a.values, self.b.values))

    @property
    def verdict(self) -> str:
        """Whether B is `better` or `worse` than A, or `unclear`. A config that fails is worse."""
        if self.a.fault or self.b.fault:
            return "better" if self.a.fault else "worse"
        return self.gain.verdict if self.gain else "unclear"

    def passes(self, tolerance: float) -> bool | None:
        """Whether B's loss is shown to be under that share. None while that is undecided."""
        if self.b.fault:
            return False
        if self._objective.is_of_benchmarks:
            answer = all_pass(self.benchmarks, tolerance)
            has_met_all = len(self.a.listed_instances) >= self.a.data.info.instances
            return None if answer and self.is_same_round and not has_met_all else answer
        if self.a.fault:
            return True
        return self.is_itself or self.compared.passes(tolerance)

    @property
    def is_anything_worse(self) -> bool:
        """Whether B is shown to be worse, as a whole or in one benchmark."""
        verdicts = {self.verdict, *(one.verdict for one in self.benchmarks)}
        return bool(verdicts & {"worse", GONE})

    @property
    def is_untested_loss(self) -> bool:
        """Whether a figure of B is far worse than A's, with no interval to judge that by."""
        if any(not one.gain and one.seeming_gain < -_FAR for one in self.benchmarks):
            return True
        then, now = self.a.estimate or 0.0, self.b.estimate or 0.0
        is_far = self._objective.sign * (then - now) > _FAR * abs(then)
        return self.gain is None and self.verdict == "unclear" and is_far

    def to_json(self) -> Json:
        return {
            "schema_version": 1,
            "objective": self._objective.name,
            "a": self._described(self.a),
            "b": self._described(self.b),
            **gain_json(self.gain),
            "verdict": self.verdict,
            "instances": self.compared.instances or len(self.shared) or None,
            "moved": self._moved(),
            "benchmarks": [_benchmark_json(one) for one in self.benchmarks] or None,
            "warnings": list(self._warnings()),
        }

    @cached_property
    def _side_by_side(self) -> Compared:
        """The comparison on runs that the two made in blocks. Empty if they ran at other times."""
        if not self._ran_together:
            return Compared()
        return Claims(self.a.data).compared(self.b.id, self.a.id, chosen=self._was_chosen)

    @property
    def _was_chosen(self) -> bool:
        return self.a.is_winner or self.b.is_winner

    @cached_property
    def _ran_together(self) -> bool:
        if not self.is_same_round or self.is_itself:
            return False
        spans = [[run.ended for run in side.runs] or [0.0] for side in (self.a, self.b)]
        is_apart = max(map(min, spans)) >= min(map(max, spans))  # as when one was added later
        return not (is_apart and self._objective.is_timed and not self.a.data.is_steady)

    def _described(self, side: Side) -> Json:
        """One side as JSON, with the figure and the runs that gave the gain."""
        compared, place = self.compared, int(side is self.a)
        estimate: float | None
        if compared.figures:
            estimate = compared.figures[place]
        else:
            estimate = None if side.fault else side.estimate
        return {
            "round": side.data.round.name,
            "id": side.id,
            "args": side.data.described(side.id),
            "estimate": estimate,
            "runs": len(compared.blocks if compared.figures else side.runs),
            "fault": side.fault,
            "hosts": side.hosts,
        }

    def _moved(self) -> list[Json]:
        """The instances that got worse by the most, and then those that got better by the most."""
        moves: list[Json] = []
        for name in self.shared:
            then, now = self.a.by_instance[name], self.b.by_instance[name]
            share = self._objective.sign * (now - then) / (abs(then) or abs(now) or 1.0)
            if share:
                moves.append({"instance": name, "a": then, "b": now, "gain": share})
        moves.sort(key=lambda move: move["gain"])
        worse = [move for move in moves[:_MOVED_SHOWN] if move["gain"] < 0]
        return worse + [move for move in moves[::-1][:_MOVED_SHOWN] if move["gain"] > 0]

    def _warnings(self) -> Iterator[str]:
        a, b = self.a, self.b
        if a.hosts and b.hosts and not set(a.hosts) & set(b.hosts):
            yield f"They ran on different hosts: {', '.join(a.hosts)}, and {', '.join(b.hosts)}."
        if self.shared and len(self._common) < max(len(a.by_instance), len(b.by_instance)):
            yield (
                f"They ran on different sets of instances, {len(a.by_instance):,} and "
                f"{len(b.by_instance):,}. Only the {len(self.shared):,} that they share count."
            )
        if changed := sorted(set(self._common) - set(self.shared)):
            yield f"{len(changed):,} instance(s), such as {changed[0]}, changed and are left out."
        own, other = (
            {
                name
                for run in side.runs[:1]
                for name, value in run.benchmarks.items()
                if value is None
            }
            for side in (a, b)
        )
        if skipped := own & other:
            yield f"{len(skipped):,} benchmark(s) were skipped or failed in both, and do not count."
        for side in (a, b):
            if (
                side.id in side.data.rows
                and side.data.rows[side.id].standing is Standing.OVER_LIMIT
            ):
                yield f"{side.label} does not meet its round's 'require'."
        for key in ("fold", "aggregate", "penalty"):
            if getattr(a.data.objective, key) != getattr(b.data.objective, key):
                yield f"The rounds differ in '{key}'."
        if self.is_same_round and any(
            run.stage == TEST and run.id in (a.id, b.id) for run in a.data.later_runs
        ):
            yield (
                "The held-out instances are left out. `snakesweep summary` gives the gain on those."
            )
        if self.gain is None and not (a.fault or b.fault):
            yield "There are too few runs for an interval. Set rep: 8, and sweep both again."
        elif self.drift_allowance and self.gain:
            yield (
                "They were measured at different times, so drift in the machine's speed adds to "
                f"the change. The interval allows {self.drift_allowance:.0%} for that, and a busy "
                "machine can add more. One interleaved sweep over both versions is free of it."
            )


def _benchmark_json(one: Benchmark) -> Json:
    own, other = one.figures or (None, None)
    return {"name": one.name, **gain_json(one.gain), "verdict": one.verdict, "a": other, "b": own}


def _in_running_order(own: list[Run], other: list[Run], instances: list[str]) -> list[Block]:
    """Runs that were made at different times, in pairs. Of more runs, an even spread is taken."""
    blocks: list[Block] = []
    for instance in instances:
        ours, theirs = ([run for run in runs if run.instance == instance] for runs in (own, other))
        count = min(len(ours), len(theirs))
        blocks += (
            (ours[n * len(ours) // count], theirs[n * len(theirs) // count]) for n in range(count)
        )
    return blocks


def _trend(*sets: list[float]) -> float:
    """By what share the times moved from a set's first run to its last, on average."""
    changes = []
    for times in sets:
        if len(times) >= _TREND_RUNS and min(times) > 0:
            early, late = times[: len(times) // 2], times[len(times) // 2 :]
            changes.append(2 * math.log(statistics.median(late) / statistics.median(early)))
    return abs(statistics.fmean(changes)) if changes else 0.0
