"""Phrases and figures as the console, the commands and the page show them."""

import math
import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from snakesweep.model.numbers import brief
from snakesweep.model.objective import Objective
from snakesweep.store.files import Json

#: Significant digits: the fewest for any figure, and those of one without a unit or an interval.
_FEWEST_DIGITS, _PLAIN_DIGITS = 3, 6
#: Each unit with its size in seconds, and the least time for which it is used.
_TIME_UNITS = ((" s", 1.0, 0.1), (" ms", 1e-3, 1e-3), (" us", 1e-6, 1e-6), (" ns", 1e-9, 0.0))
#: Past this, figures differ by the rounding of their arithmetic.
MOST_DIGITS = 12


def figure(objective: Objective, value: float) -> str:
    return f"{objective.label} {with_interval(objective, value)[0]}"


def with_interval(
    objective: Objective, value: float, low: float | None = None, high: float | None = None
) -> tuple[str, str]:
    """The value in a fitting unit, with the digits that its interval supports; and the interval."""
    unit, size = "", 1.0
    if objective.is_time:
        unit, size = next(one[:2] for one in _TIME_UNITS if abs(value or 1) >= one[2])
    if low is None or high is None or not 0 < high - low < math.inf:
        if not unit:
            return brief(value, _PLAIN_DIGITS), ""
        digits = _FEWEST_DIGITS if size < 1 else _FEWEST_DIGITS + 1
        return f"{brief(value / size, digits)}{unit}", ""
    # The digits that the interval's ends share, and two in which they differ.
    shared = int(math.log10(max(abs(low), abs(high)) / (high - low)))
    digits = max(shared + 2, _FEWEST_DIGITS)
    digits = min(digits, sys.float_info.dig)
    shown, *ends = (brief(one / size, digits) for one in (value, low, high))
    return shown + unit, f"({' to '.join(ends)})"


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


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """The lines of a table whose columns start below each other."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def value(typed: object) -> str:
    """A parameter's value, from the incumbent's `params`."""
    if isinstance(typed, list):
        return " ".join(typed)
    if typed is True:
        return "present"
    return "(empty)" if typed == "" else str(typed)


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
    if kinds:
        measured += f" ({kinds})"
    if summary["penalised"]:
        measured += f"; {count(summary['penalised'], 'run')} failed, counted as the penalty"
    return measured


def formatter(values: Iterable[float | None], fewest: int = 4) -> Callable[[float], str]:
    """A function that prints any of these figures, for reading them side by side."""
    known = {value for value in values if value is not None}

    def kinds(digits: int) -> int:
        return len({float(brief(value, digits)) for value in known})

    wanted = kinds(MOST_DIGITS)
    digits = next((n for n in range(fewest, MOST_DIGITS) if kinds(n) >= wanted), MOST_DIGITS)
    return lambda value: brief(value, digits)
