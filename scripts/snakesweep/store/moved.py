"""Paths in the records of a project whose folder has been moved or copied."""

import os
import re
from pathlib import Path
from typing import Any


def relocated(record: Any, was: str | None, now: Path) -> Any:
    """The record with today's paths. Its snapshot was written in `was`, and lies in `now`.

    A path stays as it is if it is still there and has no counterpart in the new place.
    """
    if not was or os.path.realpath(was) == os.path.realpath(now):
        return record
    old, new = Path(was), now.absolute()
    while old.name == new.name and old.parent.name and new.parent.name:
        old, new = old.parent, new.parent
    below = re.compile(rf"(?<![\w./-]){re.escape(str(old))}(?![\w.-])([^\s'\":;,]*)")

    def moved(path: re.Match[str]) -> str:
        there = f"{new}{path[1]}"
        has_moved = os.path.exists(there) or not os.path.exists(path[0]) or "/runs/" in path[1]
        return there if has_moved else path[0]

    def walk(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: walk(inner) for name, inner in value.items()}
        if isinstance(value, list):
            return [walk(inner) for inner in value]
        return below.sub(moved, value) if isinstance(value, str) else value

    return walk(record)
