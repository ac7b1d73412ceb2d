"""Whether one config is better than another, of the same round or of another. No pandas here."""

import math
import statistics
from collections.abc import Iterator
from functools import cached_property

from snakesweep.analysis.claims import Claims
from snakesweep.errors import SweepError, suggestion
from snakesweep.model.plan import CONFIRM, TEST, Standing
from snakesweep.model.run import Run
from snakesweep.model.units import clash
from snakesweep.stats.claims.intervals import Block, Compared, compare
from snakesweep.stats.fold import summarise_runs
from snakesweep.stats.gain import NO_GAIN, Gain, gain_json
from snakesweep.stats.sequential import ALPHA
from snakesweep.store.files import Json, read_json, read_json_lines
from snakesweep.store.naming import id_named
from snakesweep.store.stored import RoundData

#: Times from two occasions may differ by this share for no reason that their runs can show.
_DRIFT = 0.03
_FAR = 0.1
_TREND_RUNS = 8
_MOVED_SHOWN = 5
_HOSTS_READ = 30
#: Fresh runs stand for a winner if they cover this many of its instances, or all.
_ENOUGH_INSTANCES = 20


class Side:
    """A config of a round; with no `config_id`, its winner."""

    def __init__(self, data: RoundData, config_id: str | None = None) -> None:
        self.data, winner = data, data.best()
        config_id = config_id and id_named(data, config_id)
        only = next(iter(data.rows)) if len(data.rows) == 1 else None
        if not (name := config_id or (winner.id if winner else only)):
            raise SweepError(f"{data.round.name} has no winner. Name a config as ROUND:ID.")
        later = [run for run in data.later_runs if run.id == name and run.stage == CONFIRM]
        if name not in data.rows and not later:
            remedy = suggestion(name, list(data.rows)[:50])
            raise SweepError(f"{data.round.name} has no result for id '{name}'. {remedy}")
        self.is_winner = not config_id
        self.id, self.label = name, f"{data.round.name}:{name}"
        self.runs = sorted([*data.runs.get(name, ()), *later], key=lambda run: run.ended)
        #: Of how many configs it was picked as the best, by these very runs.
        self.picked_from = 1 if config_id else len(data.rows)
        if self.picked_from > 1 and data.judgement.is_confirmed:
            fresh = data.evidence.fresh(name)
            covered = len({run.instance for run in fresh})
            if covered >= min(data.info.instances, _ENOUGH_INSTANCES):
                self.runs, self.picked_from = fresh, 1

    @cached_property
    def fault(self) -> str | None:
        """Why it has no result."""
        objective, row = self.data.objective, self.data.rows.get(self.id)
        if row and row.estimate is None:
            return row.status
        bad = (run for run in self.runs if not run.is_sound(objective) and not run.is_bound)
        return next((run.status(objective) for run in bad), None)

    @cached_property
    def sound(self) -> list[Run]:
        return [run for run in self.runs if run.is_sound(self.data.objective)]

    @cached_property
    def values(self) -> list[float]:
        return [run.value(self.data.objective) or 0.0 for run in self.sound]

    @cached_property
    def by_instance(self) -> dict[str, float]:
        if not self.sound:
            return {}
        row = summarise_runs(self.sound, self.data.objective, 0.0)
        return dict(zip(row.instances, row.values, strict=False))

    @property
    def estimate(self) -> float | None:
        if self.sound:
            return summarise_runs(self.sound, self.data.objective, 0.0).estimate
        return self.data.rows[self.id].estimate if self.id in self.data.rows else None

    @cached_property
    def hosts(self) -> list[str]:
        sample = self.runs[:: len(self.runs) // _HOSTS_READ + 1]
        metas = (read_json(self.data.round.snapshots.path / r.name / "meta.json") for r in sample)
        return sorted({meta["host"] for meta in metas if meta and "host" in meta})

    @cached_property
    def digests(self) -> dict[str, str | None]:
        lines = read_json_lines(self.data.round.instances_jsonl)
        return {line["instance"]: line["sha256"] for line in lines}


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
        if a.fault and b.fault:
            raise SweepError(f"neither has a result: {a.label} is {a.fault}, {b.label} {b.fault}.")
        self.is_same_round = a.data.round.path == b.data.round.path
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
        blocks = [
            block
            for name in self.shared or [""]
            for block in _in_running_order(
                *([r for r in s.sound if r.instance == name] for s in (b, a))
            )
        ]
        found = compare(blocks, objective, self._alpha, max(len(self.shared), 1))
        return found._replace(gain=found.gain and found.gain.widened(self.drift_allowance))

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
        if not self._objective.uses_time or self._side_by_side.blocks:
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
        if self.a.fault or self.b.fault:
            return not self.b.fault
        return self.gain.passes(tolerance) if self.gain else None

    @property
    def is_untested_loss(self) -> bool:
        """Whether B's figure is far worse than A's, with no interval to judge that by."""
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
            "warnings": list(self._warnings()),
        }

    @cached_property
    def _side_by_side(self) -> Compared:
        """The comparison on runs that the two made in blocks. Empty if they ran at other times."""
        a, b = self.a, self.b
        if not self.is_same_round or self.is_itself:
            return Compared()
        spans = [[run.ended for run in side.runs] or [0.0] for side in (a, b)]
        is_apart = max(map(min, spans)) >= min(map(max, spans))  # as when one was added later
        if is_apart and self._objective.uses_time and not a.data.is_steady:
            return Compared()
        return Claims(a.data).compared(b.id, a.id, chosen=a.is_winner or b.is_winner)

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


def _in_running_order(own: list[Run], other: list[Run]) -> list[Block]:
    """Runs that were made at different times, in pairs. Of more runs, an even spread is taken."""
    count = min(len(own), len(other))
    return [(own[n * len(own) // count], other[n * len(other) // count]) for n in range(count)]


def _trend(*sets: list[float]) -> float:
    """By what share the times moved from a set's first run to its last, on average."""
    changes = []
    for times in sets:
        if len(times) >= _TREND_RUNS and min(times) > 0:
            early, late = times[: len(times) // 2], times[len(times) // 2 :]
            changes.append(2 * math.log(statistics.median(late) / statistics.median(early)))
    return abs(statistics.fmean(changes)) if changes else 0.0
