"""The names that the page and the findings give to a parameter's values."""

from typing import Any

from snakesweep.analysis.axes import Axis
from snakesweep.ledger.stored import RoundData
from snakesweep.records.config import as_text
from snakesweep.records.numbers import typed
from snakesweep.report import words
from snakesweep.report.figures import formatter


def value_labels(data: RoundData, name: str) -> dict[Any, str | None]:
    """By each value in `RoundData.parameters`. None where the parameter is inactive or absent."""
    values = set(data.parameters[name])
    if values <= {True, None}:
        return {True: "on", None: "off"}
    texts = {v: "present" if v is True else as_text(v) for v in values if v is not None}
    switch = _switch(data, name, set(texts.values()))
    return {None: None} | {v: switch.get(text, text or "(empty)") for v, text in texts.items()}


def axis_labels(data: RoundData, axis: Axis) -> list[str]:
    if axis.bins:
        show = formatter((end for ends in axis.bins for end in ends), 3)
        return [" to ".join(dict.fromkeys(map(show, ends))) for ends in axis.bins]
    if all(isinstance(level, bool) for level in axis.levels):
        return ["on" if level else "off" for level in axis.levels]
    switch = _switch(data, axis.name, {str(level) for level in axis.levels if level is not None})
    pairs = zip(axis.levels, axis.labels(), strict=True)
    return [switch.get(str(level), label) for level, label in pairs]


def winner_labels(data: RoundData, params: dict[str, Any]) -> dict[str, str]:
    """`params` are those of the winner's record. A table's flags that it lacks are added."""
    labels = {}
    for name, value in params.items():
        seen = set(data.parameters.get(name, ())) - {None, True}
        text = " ".join(value) if isinstance(value, list) else str(value)
        switch = _switch(data, name, {text, *(str(typed(as_text(one))) for one in seen)})
        labels[name] = "on" if value is True else switch.get(text, words.value(value))
    flags = (name for name, column in data.parameters.items() if set(column) == {True, None})
    return labels | {name: "off" for name in flags if name not in labels}


def _switch(data: RoundData, name: str, texts: set[str]) -> dict[str, str]:
    """`on` and `off` by their texts, if the parameter is a flag.

    A round records no space that came from a file, so a choice of something or nothing counts too.
    """
    space = data.info.get("settings", {}).get("space")
    entry = space.get(name) if isinstance(space, dict) else None
    if isinstance(entry, dict) and (given := entry.get("flag")):
        on, off, *_ = [*given, ""] if isinstance(given, list) else [given, ""]
        if isinstance(on, str) and isinstance(off, str) and texts <= {on, off}:
            return {on: "on", off: "off"}
    if len(texts) == 2 and "" in texts:
        return {"": "off", max(texts): "on"}
    return {}
