"""Phrases that the console, the commands and the page share."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from snakesweep.ledger.files import Json
from snakesweep.records.numbers import brief
from snakesweep.records.objective import Objective


def figure(objective: Objective, value: float) -> str:
    return f"{objective.label} {brief(value)}{' s' * objective.is_time}"


def figures(values: Mapping[str, float], names: Iterable[str]) -> str:
    return ", ".join(f"{name} {brief(values[name], 4)}" for name in names if name in values)


def duration(seconds: float) -> str:
    seconds = max(seconds, 0)
    if seconds < 90:
        return f"{seconds:.2g}s" if seconds < 10 else f"{seconds:.0f}s"
    hours, minutes = divmod(round(seconds) // 60, 60)
    return f"{hours}h{minutes:02d}m" if hours else f"{minutes}m{round(seconds) % 60:02d}s"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listing(names: Sequence[str], most: int = 6) -> str:
    shown = [*names[:most], f"{len(names) - most:,} more"] if len(names) > most else list(names)
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def value(typed: object) -> str:
    """A parameter's value, from the incumbent's `params`."""
    if isinstance(typed, list):
        return " ".join(typed)
    return "present" if typed is True else "(empty)" if typed == "" else str(typed)


def percent(share: float | None) -> str:
    if share is None:
        return "n/a"
    return f"{100 * share:.0f}%" if share >= 0.0995 else f"{100 * share:.1f}%"


def near(path: Path) -> str:
    """The path from the working directory, if it lies below it."""
    relative = os.path.relpath(path)
    return str(path) if relative.startswith("..") else relative


def staleness(incumbent: Json) -> str:
    return " (stale: measured on another program or input)" if incumbent.get("stale") else ""


def tally(summary: Json) -> str:
    kinds = ", ".join(f"{number:,} {notes}" for notes, number in summary["notes"].items())
    measured = f"{summary['rows']:,} of {count(summary['configs'], 'config')} measured"
    failed = f"; {count(summary['penalised'], 'run')} failed, counted as the penalty" * bool(
        summary["penalised"]
    )
    return (f"{measured} ({kinds})" if kinds else measured) + failed
