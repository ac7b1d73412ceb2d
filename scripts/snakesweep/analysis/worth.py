"""The winner's changes from the baseline, each with what it is worth."""

from snakesweep.model.config import Params, as_text, changed_names
from snakesweep.model.plan import CONFIRM
from snakesweep.stats.claims.intervals import Compared
from snakesweep.stats.claims.proof import Proof
from snakesweep.store.files import Json
from snakesweep.store.stored import RoundData


def changes(data: RoundData, proof: Proof) -> list[Json]:
    """The winner's changes, the most valuable first. Those that were not measured come last."""
    assert proof.rival
    before, after = data.values_of(proof.rival), data.values_of(proof.id)
    names = changed_names(before, after)
    state = data.confirmation and data.confirmation.simplification
    places = {name: place for place, name in enumerate(state.ranked if state else ())}
    names.sort(key=lambda name: places.get(name, len(places)))
    without = _taken_back(data, before, after)
    found = []
    for name in names:
        compared = proof.listed if len(names) == 1 else Compared()
        if name in without and len(names) > 1:
            compared = data.evidence.compared(proof.id, without[name], CONFIRM)
        found.append(_change(name, before, after) | _worth(compared, proof.listed))
    return sorted(found, key=lambda one: (one["worth"] is None, -(one["worth"] or 0)))


def changed_values(data: RoundData, config_id: str) -> list[Json]:
    """Any config's changes from the baseline, with no worth."""
    before, after = data.values_of(data.info.baseline or config_id), data.values_of(config_id)
    unknown = _worth(Compared(), Compared())
    return [_change(name, before, after) | unknown for name in changed_names(before, after)]


def _change(name: str, before: Params, after: Params) -> Json:
    old, new = (as_text(side[name]) if name in side else None for side in (before, after))
    return {"param": name, "from": old, "to": new}


def _taken_back(data: RoundData, before: Params, after: Params) -> dict[str, str]:
    """By a change's name, the config with fresh runs that is the winner without just that."""
    found = {}
    for other in dict.fromkeys(run.id for run in data.later_runs):
        values = data.values_of(other)
        differing = [n for n in changed_names(after, values) if n in after and n in values]
        if len(differing) == 1 and values[differing[0]] == before.get(differing[0]):
            found[differing[0]] = other
    return found


def _worth(compared: Compared, over_baseline: Compared) -> Json:
    """A change's gain and its interval, as shares of the baseline's value.

    The winner's figure, which is in both comparisons, converts from the one to the other.
    """
    gain, figures, whole = compared.gain, compared.figures, over_baseline.figures
    if not gain or not figures or not whole or not whole[1]:
        return {"worth": None, "low": None, "high": None}
    scale = (abs(figures[1]) if gain.relative else 1.0) / abs(whole[1])
    if gain.relative and figures[0] * whole[0] > 0:
        scale *= whole[0] / figures[0]
    return {"worth": gain.value * scale, "low": gain.low * scale, "high": gain.high * scale}
