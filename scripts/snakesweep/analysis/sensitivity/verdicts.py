"""What a round's models say of each parameter: `matters`, `interacts`, `flat` or `unknown`."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from snakesweep.analysis.sensitivity.model import RoundModel

#: An effect that is shown counts from this share of the variance, or this relative change.
_SHARE, _CHANGE = 0.01, 0.02
#: `flat` needs the share to be surely below this, or the change surely below `_CHANGE`.
FLAT_SHARE = 0.05
#: Nor may the rate of a fault seem to differ by this much between its values.
_FAULT_RATE = 0.2


class Verdict(NamedTuple):
    word: str
    #: For `matters`: whether it moves the `mean`, the `best` or the `failures`.
    moves: str = ""


def verdict_of(
    name: str, model: RoundModel | None, faults: Mapping[str, RoundModel], proven: Collection[str]
) -> Verdict:
    """`proven` are the winner's changes whose worth fresh runs have shown."""
    effect = model.effect(name) if model else None
    is_large = model and effect and (model.share((name,)) >= _SHARE or effect.span >= _CHANGE)
    if model and is_large and model.acts_alone(name):
        return Verdict("matters", "mean")
    if any(name in fault.parameters for fault in faults.values()):
        return Verdict("matters", "failures")
    if model and any(name in pair for pair in notable_pairs(model)):
        return Verdict("interacts")
    if name in proven:
        return Verdict("matters", "best")
    if not model or not effect:
        return Verdict("unknown")
    doubts = model.reach * np.sqrt(np.maximum(np.diag(effect.covariance), 0))
    variance_at_most = (np.std(effect.curve) + np.sqrt(np.mean(doubts**2) / len(doubts))) ** 2
    span_at_most = (effect.curve + doubts).max() - (effect.curve - doubts).min()
    is_small = variance_at_most < FLAT_SHARE * model.total_variance or span_at_most < _CHANGE
    rates = (fault.effect(name) for fault in faults.values())
    may_cause_faults = any(rate and rate.span > _FAULT_RATE for rate in rates)
    return Verdict("flat" if is_small and not may_cause_faults else "unknown")


def notable_pairs(model: RoundModel) -> list[tuple[str, ...]]:
    return [
        pair
        for pair in model.pairs
        if model.share(pair) >= _SHARE or model.pair_span(pair) >= _CHANGE
    ]
