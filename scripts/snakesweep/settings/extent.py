"""Refusing settings that are too deep, or too large once their YAML aliases are written out."""

from collections.abc import Mapping
from typing import Any

import yaml

from snakesweep import limits
from snakesweep.errors import SweepError

_TOO_DEEP = (
    f"lists and mappings are nested over {limits.SETTINGS_DEPTH} deep, which is the limit. "
    "Look for stray brackets, or an alias inside its own anchor."
)
_TOO_MANY = (
    f"with every alias written out there are over {limits.SETTINGS_VALUES:,} values, which is the "
    "limit. Use fewer aliases, or put long lists in files."
)


def check_text(text: str) -> None:
    """Looks at the parser's events, as building the values is what would take too long."""
    sizes: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    count = 0
    for event in yaml.parse(text, yaml.SafeLoader):
        endless = False
        if isinstance(event, yaml.AliasEvent):
            count += sizes.get(event.anchor, 1)
            endless = any(anchor == event.anchor for anchor, _ in opened)
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = count - before
        elif isinstance(event, yaml.NodeEvent):
            if isinstance(event, yaml.CollectionStartEvent):
                opened.append((event.anchor, count))
            count += 1
        too_deep = endless or len(opened) > limits.SETTINGS_DEPTH
        if too_deep or count > limits.SETTINGS_VALUES:
            line = event.start_mark.line + 1 if event.start_mark else 1
            raise SweepError(f"line {line}: {_TOO_DEEP if too_deep else _TOO_MANY}")


def check_values(config: Mapping[str, Any]) -> None:
    """The same limits for settings that were read already, or came from Python."""
    level: list[Any] = [config]
    count = 0
    for _ in range(limits.SETTINGS_DEPTH + 1):
        level = [value for value in level if isinstance(value, Mapping | list | tuple | range)]
        if not level:
            return
        count += sum(map(len, level))
        if count > limits.SETTINGS_VALUES:
            raise SweepError(f"in the settings, {_TOO_MANY}")
        level = [item for v in level for item in (v.values() if isinstance(v, Mapping) else v)]
    raise SweepError(f"in the settings, {_TOO_DEEP}")
