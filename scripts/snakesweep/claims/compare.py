"""The one comparison of two configs. The planner, every report and `compare` all ask it."""

import math
from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

from snakesweep.claims.evidence import CHOOSING, MEASURING, Evidence
from snakesweep.records.objective import Objective
from snakesweep.records.plan import CONFIRM, SEARCH, TEST, block_order
from snakesweep.records.run import Run
from snakesweep.statistics import bootstrap
from snakesweep.statistics.bootstrap import Doubt
from snakesweep.statistics.gain import Gain, gain_from_difference
from snakesweep.statistics.intervals import ALPHA
from snakesweep.statistics.summary import aggregate, fold_values
from snakesweep.statistics.unpaired import pooled_gain, unpaired_gain

#: Fewer blocks than this say little by themselves.
FEW = 6
#: One busy moment can slow all of a config's back-to-back repetitions by this factor.
_BUSY_FACTOR = 3.0
#: With nothing else to go by, a run that was stopped may have needed this many times as long.
_UNFINISHED = 10.0


class Question(Enum):
    #: How the two do on the round's own instances, or on its one input.
    THESE = "these"
    #: How they will do on other instances like them. The held-out ones answer it.
    OTHERS = "others"


class Compared(NamedTuple):
    #: None if the runs give no interval.
    gain: Gain | None = None
    #: The two figures, and the runs that gave both them and the gain.
    figures: tuple[float, float] | None = None
    runs: tuple[Sequence[Run], Sequence[Run]] = ((), ())
    #: Whether those runs were made after the search.
    fresh: bool = False

    @property
    def instances(self) -> int:
        return len({run.instance for run in self.runs[0]} - {""})


def compare(
    a: str,
    b: str,
    evidence: Evidence,
    question: Question = Question.THESE,
    *,
    drift: float = 0.0,
    chosen: bool = True,
    stage: str | None = None,
) -> Compared:
    """The gain of `a` over `b`, from the runs that answer the question best.

    `chosen` says that one was picked as the best of all, which widens an interval that rests on
    the runs that picked it. `drift` is the share that the machine may have added in the search.
    `stage` asks for the runs of that stage alone.
    """
    objective, record = evidence.objective, evidence.record

    def blocks(*parts: str) -> list[tuple[Run, Run]]:
        other = evidence.runs(b, *parts, bounds=True)
        own = evidence.runs(a, *parts, bounds=True) if other else []
        return _in_blocks(own, other, evidence.seed, is_planned=SEARCH not in parts) if own else []

    doubt = _doubt(a, b, evidence, question)
    if question is Question.OTHERS:
        return paired(blocks(TEST), objective, doubt, ALPHA, question)._replace(fresh=True)
    if stage:
        return _in_stage(a, b, evidence, stage, doubt)
    if evidence.variation.is_steady and evidence.has_met_all(a) and evidence.has_met_all(b):
        return _steady([evidence.sound(name, SEARCH, CONFIRM) for name in (a, b)], evidence)
    after_search = ALPHA / max(len(evidence.rows) - 1, 1) if chosen else ALPHA
    found, alpha = blocks(MEASURING), record.alpha(ALPHA) if record else ALPHA
    if len(found) < 2:
        found = blocks(CHOOSING, MEASURING)
        alpha = ALPHA / max(len(record.finalists) - 1, 1) if record and chosen else ALPHA
    if not objective.aggregate:
        if len(found) >= FEW or (len(found) > 1 and (not evidence.noise or evidence.back_to_back)):
            return paired(found, objective, doubt, alpha)._replace(fresh=True)
        if len(found) > 1 or (found and evidence.noise and not evidence.back_to_back):
            return _pooled([*zip(*found, strict=True)], evidence, doubt, alpha, 0.0)._replace(
                fresh=True
            )
        return _pooled(
            [evidence.sound(name, SEARCH) for name in (a, b)], evidence, doubt, after_search, drift
        )
    covered, is_fresh = len({own.instance for own, _ in found}), True
    # Evidence adds up: a few fresh instances never overrule all the others.
    if len(found) < FEW or (
        covered < min(FEW, evidence.instances) and not (record and record.instances)
    ):
        found, alpha, is_fresh = blocks(SEARCH, CONFIRM), after_search, False
        covered = len({own.instance for own, _ in found})
    # The record may name the only instances that can be the worst.
    is_all = covered >= (
        len(record.instances) if is_fresh and record and record.instances else evidence.instances
    )
    compared = paired(found, objective, doubt, alpha, Question.THESE if is_all else Question.OTHERS)
    if objective.aggregate == "worst" and not is_all:  # a sample says nothing of a worse instance
        compared = compared._replace(gain=None)
    return compared._replace(fresh=is_fresh)


def _in_stage(a: str, b: str, evidence: Evidence, stage: str, doubt: Doubt) -> Compared:
    objective, sides = evidence.objective, [evidence.sound(name, stage) for name in (a, b)]
    if not objective.aggregate and all(sides):
        if evidence.variation.is_steady:
            return _steady(sides, evidence)
        if min(map(len, sides)) < FEW:
            return _pooled(sides, evidence, doubt, ALPHA, 0.0)
    return paired(
        _in_blocks(sides[0], sides[1], evidence.seed, is_planned=False), objective, doubt, ALPHA
    )


def paired(
    blocks: Sequence[tuple[Run, Run]],
    objective: Objective,
    doubt: Doubt,
    alpha: float,
    question: Question = Question.THESE,
) -> Compared:
    """From runs in the same blocks. A stopped run enters each end of the interval as a bound."""
    if not blocks:
        return Compared()
    objective = objective.for_fresh_runs
    runs = tuple(own for own, _ in blocks), tuple(other for _, other in blocks)
    if any(not own.is_bound and not own.is_sound(objective) for own in runs[0]):
        return Compared(runs=runs)

    def judged(*at_worst: bool) -> tuple[Gain | None, tuple[float, float]]:
        cells: dict[str, list[tuple[float, float]]] = {}
        for block in blocks:
            if values := _values(block, objective, at_worst):
                cells.setdefault(block[0].instance, []).append(values)
        return of_cells([*cells.values()], objective, doubt, alpha, question)

    is_score = not objective.is_time or objective.sign > 0
    gain, figures = judged(is_score, is_score)
    if gain and any(run.is_bound for block in blocks for run in block):
        low, high = judged(True, False)[0], judged(False, True)[0]
        is_alike = low and high and low.relative == high.relative == gain.relative
        gain = (
            Gain.of(gain.value, low.low, high.high, relative=gain.relative)
            if low and high and is_alike
            else None
        )
    return Compared(gain, figures if all(map(math.isfinite, figures)) else None, runs)


def apart(own: Sequence[Run], other: Sequence[Run], objective: Objective, alpha: float) -> Compared:
    """From runs on one input that were made at different times, in running order."""
    values = [[run.value(objective) or 0.0 for run in runs] for runs in (own, other)]
    objective = objective.for_fresh_runs._replace(aggregate=None)
    figures = fold_values(values[0], objective), fold_values(values[1], objective)
    return Compared(
        unpaired_gain(values[0], values[1], figures, objective, alpha), figures, (own, other)
    )


def of_cells(
    cells: list[list[tuple[float, float]]],
    objective: Objective,
    doubt: Doubt,
    alpha: float,
    question: Question,
) -> tuple[Gain | None, tuple[float, float]]:
    """The gain and the two figures. `cells` has the pairs of values on each instance."""
    if not cells:
        return None, (math.nan, math.nan)
    folded = [
        (
            fold_values([a for a, _ in pairs], objective),
            fold_values([b for _, b in pairs], objective),
        )
        for pairs in cells
    ]
    own, other = (
        aggregate(objective.aggregate or "mean", side, objective.sign)
        for side in zip(*folded, strict=True)
    )
    if min(map(len, cells)) > 1 and (question is Question.THESE or len(cells) == 1):
        return bootstrap.on_these(cells, objective, (own, other), doubt, alpha), (own, other)
    gain = bootstrap.on_others(folded, objective, (own, other), doubt, alpha) if cells[1:] else None
    return gain, (own, other)


def _in_blocks(
    own: list[Run], other: list[Run], seed: int, is_planned: bool
) -> list[tuple[Run, Run]]:
    """Fresh blocks count in their planned order, up to the first that lacks a run.

    Those after it are only the ones that ended quickly.
    """
    sides = [{(run.instance, run.rep, run.stage): run for run in runs} for runs in (own, other)]
    found = []
    for key in sorted(
        sides[0].keys() | sides[1].keys(),
        key=lambda k: block_order(seed, *k[:2]) if is_planned else k,
    ):
        if key in sides[0] and key in sides[1]:
            found.append((sides[0][key], sides[1][key]))
        elif is_planned:
            break
    return found


def _values(
    block: tuple[Run, Run], objective: Objective, at_worst: Sequence[bool]
) -> tuple[float, float] | None:
    """Where one has no value to give, it is taken to tie with the other."""
    own, other = (_value(run, objective, worst) for run, worst in zip(block, at_worst, strict=True))
    if own is None or other is None:
        known = other if own is None else own
        return None if known is None else (known, known)
    return own, other


def _value(run: Run, objective: Objective, at_worst: bool) -> float | None:
    if (
        objective.is_time
        and objective.sign < 0
        and (run.is_bound or (run.outcome == "timeout" and objective.penalty is None))
    ):
        return (
            max(objective.penalty or _UNFINISHED * run.wall, run.wall)
            if at_worst and run.is_bound
            else run.wall
        )
    if run.is_bound:
        return objective.penalty if at_worst else None
    return run.value(objective)


def _doubt(a: str, b: str, evidence: Evidence, question: Question) -> Doubt:
    """A baseline was not chosen for its luck, so its many clean runs do speak for it."""
    stages = (SEARCH, CONFIRM, *[TEST] * (question is Question.OTHERS))
    failed = [evidence.may_fail(name, *stages) for name in (a, b)]

    def weight(name: str, may_fail: bool) -> float:
        if may_fail or name != evidence.baseline:
            return float(any(failed))
        last = max(len(evidence.runs(name, part)) for part in (MEASURING, *stages[2:]))
        return any(failed) * (last / len(evidence.runs(name, *stages)) if last else 1.0)

    return Doubt((weight(a, failed[0]), weight(b, failed[1])), evidence.variation.chance_step)


def _steady(runs: Sequence[Sequence[Run]], evidence: Evidence) -> Compared:
    """No repetition has differed yet, so every run counts, whatever it was made for."""
    objective, figures = evidence.objective, []
    for side in runs:
        values = {run.instance: run.value(objective) or 0.0 for run in side}
        figures.append(aggregate(objective.aggregate or "mean", [*values.values()], objective.sign))
    own, other = figures
    gain = gain_from_difference(
        objective.sign * (own - other), 2 * evidence.variation.unseen, other
    )
    return Compared(gain, (own, other), (runs[0], runs[1]))


def _pooled(
    runs: Sequence[Sequence[Run]], evidence: Evidence, doubt: Doubt, alpha: float, drift: float
) -> Compared:
    """Few runs of each on one input, with the noise that the whole round shows."""
    objective = evidence.objective
    if not all(runs) or not all(run.is_sound(objective) for side in runs for run in side):
        return Compared()
    is_searched = runs[0][0].stage == SEARCH
    values = [[run.value(objective) or 0.0 for run in side] for side in runs]
    own, other = (
        row.estimate
        if is_searched and (row := evidence.rows.get(side[0].id)) and row.estimate is not None
        else fold_values(seen, objective.for_fresh_runs)
        for side, seen in zip(runs, values, strict=True)
    )
    gain, is_blind = None, is_searched and evidence.back_to_back
    if evidence.noise and not any(doubt.failure):  # a few runs cannot show a rate of failure
        folding = objective if is_searched else objective.for_fresh_runs
        gain = pooled_gain(
            values,
            (own, other),
            evidence.noise,
            folding,
            alpha,
            math.log(_BUSY_FACTOR) if is_blind else drift,
        )
    is_empty = is_blind and gain and gain.verdict == "unclear"
    return Compared(None if is_empty else gain, (own, other), (runs[0], runs[1]))
