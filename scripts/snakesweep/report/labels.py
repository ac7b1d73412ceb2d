"""The names that the page and the findings give to a parameter's values."""

import itertools
from typing import Any

from snakesweep.analysis.sensitivity.axes import Axis
from snakesweep.model.config import as_text
from snakesweep.report import words
from snakesweep.report.words import formatter
from snakesweep.store.stored import RoundData


def cell_labels(data: RoundData, name: str, places: list[int]) -> list[str | None]:
    """A parameter's labels at these places of `RoundData.parameters`; None where it is unset."""
    column = data.parameters[name]
    cells, values = [column[place] for place in places], set(column)
    if values <= {True, None}:
        return ["on" if cell else "off" for cell in cells]
    switch = _switch(data, name, _texts(values))
    texts = {cell: _text(cell) for cell in set(cells) - {None}}
    labels = {cell: switch.get(text, text or "(empty)") for cell, text in texts.items()}
    return [labels.get(cell) for cell in cells]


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
    """A label for each of the winner's `params`, and `off` for a table's flags that it lacks."""
    labels = {}
    for name, value in params.items():
        text = " ".join(value) if isinstance(value, list) else str(value)
        switch = _switch(data, name, _texts(set(data.parameters.get(name, ()))) or {text})
        labels[name] = "on" if value is True else switch.get(text, words.value(value))
    flags = (name for name, column in data.parameters.items() if set(column) == {True, None})
    return labels | {name: "off" for name in flags if name not in labels}


def _text(value: Any) -> str:
    return "present" if value is True else as_text(value)


def _texts(values: set[Any]) -> set[str]:
    """Up to three of the values as text, which is enough to show that they are no flag's."""
    return {_text(value) for value in itertools.islice(values - {None}, 3)}


def _switch(data: RoundData, name: str, texts: set[str]) -> dict[str, str]:
    """`on` and `off` by their texts, if the parameter is a flag.

    A round records no space from a file, so there a choice of an option or nothing counts.
    """
    space = data.info.settings.get("space")
    entry = space.get(name) if isinstance(space, dict) else None
    if isinstance(entry, dict) and (given := entry.get("flag")):
        on, off, *_ = [*given, ""] if isinstance(given, list) else [given, ""]
        if isinstance(on, str) and isinstance(off, str) and texts <= {on, off}:
            return {on: "on", off: "off"}
    if entry is None and len(texts) == 2 and "" in texts and max(texts).startswith("-"):
        return {"": "off", max(texts): "on"}
    return {}
