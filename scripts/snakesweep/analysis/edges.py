"""Whether the winner lies at the end of a range, so that a wider one might hold a better config."""

from snakesweep.model.config import as_text, changed_names
from snakesweep.model.numbers import parse_number
from snakesweep.store.stored import RoundData

#: Counts, shares and switches end at these, and nothing lies beyond.
_NATURAL_ENDS = {"bottom": (0, 1, -1), "top": (1,)}
_FEWEST_VALUES, _NAMED = 3, 3


def edge_caveat(data: RoundData, winner: str) -> str | None:
    """With a baseline, only the winner's changes count."""
    values = data.values_of(winner)
    names = list(values)
    if (baseline := data.info.baseline or "") in data.configs:
        names = [name for name in changed_names(data.values_of(baseline), values) if name in values]
    edges = []
    for name in names:
        text = as_text(values[name])
        if end := _open_end(data, name, parse_number(text)):
            edges.append(f"{name} ({text}, the {end})")
    if not edges:
        return None
    more = f" and {len(edges) - _NAMED} more" if edges[_NAMED:] else ""
    return (
        f"It lies at the end of the values tried for {', '.join(edges[:_NAMED])}{more}. "
        "If the program allows values beyond, they may be better still."
    )


def _open_end(data: RoundData, name: str, value: float | None) -> str | None:
    texts = set(data.parameters.get(name, ())) - {None, True}
    numbers = [number for text in texts if (number := parse_number(as_text(text))) is not None]
    if value is None or len(numbers) < max(len(texts), _FEWEST_VALUES):
        return None
    for end, extreme in (("bottom", min(numbers)), ("top", max(numbers))):
        if value == extreme and value not in _NATURAL_ENDS[end]:
            return end
    return None
