"""Numbers as programs print them and as results.csv holds them."""

import math
import re
from collections.abc import Sequence
from typing import TypeVar

Number = TypeVar("Number", int, float)

#: In place of a figure's name, it stands for every figure that a run reported.
WHOLE_REPORT = "*"
_PRINTED = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eEdD][+-]?\d+)?", re.ASCII)
_CANONICAL = re.compile(r"-?(0|[1-9]\d{0,17})(\.\d+)?([eE][+-]?\d+)?", re.ASCII)
_SWITCHES = {"true": True, "yes": True, "on": True, "1": True}
_SWITCHES |= {"false": False, "no": False, "off": False, "0": False}


def parse_number(text: str) -> float | None:
    """The finite number that all of `text` spells, Fortran's `1.5D+03` included."""
    text = text.strip()
    if not _PRINTED.fullmatch(text):
        return None
    value = float(text.lower().replace("d", "e"))
    return value if math.isfinite(value) else None


def parse_switch(text: str) -> bool | None:
    """None if `text` says neither on nor off."""
    return _SWITCHES.get(text.strip().strip(".").lower())


def typed(text: str) -> int | float | str:
    """A parameter's value for JSON: a number where that loses nothing, so `007` stays text."""
    match = _CANONICAL.fullmatch(text)
    if not match:
        return text
    if not match[2] and not match[3]:
        return int(text)
    return float(text) if math.isfinite(float(text)) else text


def clamped(value: Number, least: Number, most: Number) -> Number:
    """The nearest to `value` from `least` to `most`."""
    return min(max(value, least), most)


def mean(values: Sequence[float]) -> float:
    """Unlike `statistics.fmean`, this cannot overflow: programs do report DBL_MAX."""
    return clamped(sum(value / len(values) for value in values), min(values), max(values))


def decimal(value: float) -> str:
    """Six decimals, or as many more as four significant digits need."""
    if value == 0 or abs(value) >= 0.001:
        return f"{value:.6f}"
    return f"{value:.{3 - math.floor(math.log10(abs(value)))}f}"


def brief(value: float, digits: int = 6) -> str:
    """A value for people: few significant digits, and no exponent for everyday sizes."""
    whole = 10 ** (digits - 1) <= abs(value) < 1e15
    return f"{value:.0f}" if whole else f"{value:.{digits}g}"
