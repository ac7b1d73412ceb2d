"""The winner's changes from the baseline, each with what it is worth."""

from snakesweep.claims.compare import Compared, compare
from snakesweep.ledger.files import Json
from snakesweep.ledger.stored import RoundData
from snakesweep.records.config import Params, as_text, changed_names
from snakesweep.records.plan import SEARCH, SIMPLIFY
from snakesweep.space.sampling import key


def changes(data: RoundData, winner: str, over_baseline: Compared) -> list[Json]:
    """Most valuable first; those that were not measured come last."""
    assert data.info.baseline
    before, after = data.values_of(data.info.baseline), data.values_of(winner)
    names, evidence = changed_names(before, after), data.evidence
    size = abs(over_baseline.figures[1]) if over_baseline.figures else 0.0
    record = evidence.record and evidence.record.simplification
    tested = (
        {name: pair for name, *pair in record.worths} if record and record.simple == winner else {}
    )
    places = {name: place for place, name in enumerate(record.ranked if record else ())}
    names.sort(key=lambda name: places.get(name, len(places)))
    ids = (
        {key(config.params): name for name, config in data.configs.items() if config.params}
        if names[1:]
        else {}
    )

    def compared(name: str) -> Compared:
        if not names[1:]:
            return over_baseline
        without: Params = {
            n: v for n, v in {**after, name: before.get(name)}.items() if v is not None
        }
        one, other = tested.get(name, (winner, ids.get(key(without), "")))
        if all(evidence.sound(side, SIMPLIFY) for side in (one, other)):
            return compare(one, other, evidence, chosen=False, stage=SIMPLIFY)
        return (
            compare(winner, other, evidence)
            if other in data.rows and evidence.sound(other, SEARCH)
            else Compared()
        )

    def described(name: str) -> Json:
        found, worth = compared(name), dict.fromkeys(("worth", "low", "high"), None)
        figures: dict[str, float | None] = dict(worth)
        if size and found.figures:
            figures["worth"] = data.objective.sign * (found.figures[0] - found.figures[1]) / size
            if gain := found.gain:
                scale = (abs(found.figures[1]) if gain.relative else 1.0) / size
                figures |= {"low": gain.low * scale, "high": gain.high * scale}
        texts = (None if name not in side else as_text(side[name]) for side in (before, after))
        return {"param": name, **dict(zip(("from", "to"), texts, strict=True)), **figures}

    return sorted(
        map(described, names), key=lambda one: (one["worth"] is None, -(one["worth"] or 0))
    )
