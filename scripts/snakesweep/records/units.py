"""The units that programs print after their figures, and converting between them."""

import re
from collections.abc import Mapping

#: Seconds, by the patterns of their names.
TIMES = {
    "ps|picoseconds?": 1e-12,
    "ns|nsecs?|nanos|nanoseconds?": 1e-9,
    "[uµμ]s|[uµμ]secs?|micros|microseconds?": 1e-6,
    "ms|msecs?|millis|milliseconds?": 1e-3,
    "s|secs?|seconds?": 1.0,
    "m|mins?|minutes?": 60.0,
    "h|hrs?|hours?": 3600.0,
    "days?": 86400.0,
}
_PREFIXES = {"": 0, "k": 1, "m": 2, "g": 3, "t": 4, "p": 5}
_SIZE = r"([kKMGTP]?|[mgt](?=i?B|ib|b$))(i?)(B|[Bb]ytes?|[Bb]its?|b)"
_COUNT = r"([kKMGT]?) ?((?i:flops?|ops?|iops|hz|req|items?|msgs?|it|)) ?"
#: Those that hold their "per second".
_RATES = {"bps": "bit/s", "Bps": "B/s", "FLOPS": "flop/s", "flops": "flop/s", "Flops": "flop/s"}


def seconds_in(unit: str) -> float | None:
    return next((s for names, s in TIMES.items() if re.fullmatch(names, unit, re.I)), None)


def kind_and_size(unit: str) -> tuple[str, float] | None:
    """Such as `byte/second` and 1024 for KiB/s. None for what is no time, size, count or rate."""
    for short, spelt in _RATES.items():
        unit = unit.removesuffix(short) + spelt if unit.endswith(short) else unit
    above, is_rate, below = unit.partition("/")
    top, bottom = _simple(above), _simple(below) if is_rate else None
    if not is_rate:
        return top
    if not top and not bottom:
        return None
    top, bottom = top or (_plain(above), 1.0), bottom or (_plain(below), 1.0)
    return f"{top[0]}/{bottom[0]}", top[1] / bottom[1]


def factor(unit: str, into: str) -> float | None:
    """What a figure in `unit` is multiplied by. None if the two cannot be compared."""
    own, other = kind_and_size(unit), kind_and_size(into)
    if own and other and own[0] == other[0]:
        return own[1] / other[1]
    # A word that follows only some figures, and is no known unit, is a remark.
    is_remark = not (unit and into) and not kind_and_size(unit or into or "?")
    return 1.0 if is_remark or _plain(unit) == _plain(into) else None


def clash(units: Mapping[str, str], others: Mapping[str, str]) -> str | None:
    """The name of a figure whose unit is not the same in both."""
    return next((n for n in units if n in others and factor(units[n], others[n]) != 1), None)


def _simple(unit: str) -> tuple[str, float] | None:
    if unit != "M" and (seconds := seconds_in(unit)):
        return "second", seconds
    if size := re.fullmatch(_SIZE, unit):
        is_bit = size[3].lower().startswith("bit") or (size[3] == "b" and size[1].isupper())
        return "byte", (1024 if size[2] else 1000) ** _PREFIXES[size[1].lower()] / (
            8 if is_bit else 1
        )
    if count := re.fullmatch(_COUNT, unit):
        return _plain(count[2]), 1000.0 ** _PREFIXES[count[1].lower()]
    return None


def _plain(word: str) -> str:
    return word.lower().removesuffix("s") if len(word) > 2 else word
