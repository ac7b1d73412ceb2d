"""Units as programs print them and as limits name them: any prefix on any word."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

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
_LARGE = {letter: 1000.0**power for power, letter in enumerate("KMGTPE", start=1)}
_BINARY = {f"{letter}i": 1024.0**power for power, letter in enumerate("KMGTPE", start=1)}
_SPELT_OUT = {"kibi": 2.0**10, "mebi": 2.0**20, "gibi": 2.0**30, "tebi": 2.0**40}
_SPELT_OUT |= {"kilo": 1e3, "mega": 1e6, "giga": 1e9, "tera": 1e12}
_PREFIXES = {
    **_BINARY,
    "ki": 1024.0,
    **_SPELT_OUT,
    **{word.capitalize(): size for word, size in _SPELT_OUT.items()},
    **_LARGE,
    **{"k": 1e3, "m": 1e-3, "u": 1e-6, "µ": 1e-6, "μ": 1e-6, "n": 1e-9, "p": 1e-12},
}
#: What a word counts, and how many of that, by the pattern of its spellings. Any other word is a
#: unit of its own.
_WORDS = {
    "": ("", 1.0),
    "(?i:thousand)": ("", 1e3),
    "(?i:million)": ("", 1e6),
    "(?i:billion)": ("", 1e9),
    "B|(?i:bytes?)": ("byte", 1.0),
    "b|(?i:bits?)": ("byte", 1 / 8),
    "(?i:flops?)": ("flop", 1.0),
    "(?i:ops?)": ("op", 1.0),
    "(?i:iops)": ("iop", 1.0),
    "(?i:req)": ("request", 1.0),
    "(?i:items?)": ("item", 1.0),
    "(?i:msgs?)": ("msg", 1.0),
    "it": ("it", 1.0),
}
#: Endings that hold their "per second".
_RATES = {"bps": "bit/s", "Bps": "B/s", "pps": "packet/s", "(?i:hz)": "/s"}
_RATES |= {"FLOPS|[Ff]lops": "flop/s"}
#: No program means millibytes, so `mb` and `gB` are `MB` and `GB`; and `mbit` is `Mbit`.
_LOWER_CASE_SIZE = re.compile(r"([kmgt]i?)(?:[bB]|([Bb](?:yte|it)s?))")

#: The power of each word: {"byte": 1, "second": -1} for a bandwidth.
Dimension = Mapping[str, float]


class Quantity(NamedTuple):
    dimension: Dimension
    #: In bytes, seconds and so on.
    size: float


class _Reading(NamedTuple):
    stem: str
    size: float


def seconds_in(unit: str) -> float | None:
    return next((s for names, s in TIMES.items() if re.fullmatch(names, unit, re.I)), None)


def product(one: Dimension, other: Dimension, power: float = 1) -> Dimension:
    """The dimension of `one` times `other` to that power."""
    powers = {word: one.get(word, 0) + power * other.get(word, 0) for word in {**one, **other}}
    return {word: total for word, total in powers.items() if word and total}


def quantities(units: Sequence[str]) -> list[Quantity]:
    """What each of these units is, judged side by side.

    Only `Kelem` or `elem` beside it shows that `Melem` has a prefix and `Messages` has none. And
    only `KB` beside it shows that `MB` is 1,024 of those: the SI would write `kB`.
    """
    fractions = [_fraction(unit) for unit in units]
    words = {word for fraction in fractions for word in fraction}
    is_binary = "KB" in words
    readings = {word: _readings(_as_binary(word) if is_binary else word) for word in words}
    shared = Counter(one.stem for options in readings.values() for one in options)
    chosen = {
        word: max(options, key=lambda one: shared[one.stem]) for word, options in readings.items()
    }
    pairs = ((chosen[above], chosen[below]) for above, below in fractions)
    return [Quantity(product({a.stem: 1}, {b.stem: 1}, -1), a.size / b.size) for a, b in pairs]


@lru_cache(maxsize=1024)
def kind_and_size(unit: str) -> Quantity | None:
    """None for a word that is not known to be a time, a size, a count or a rate."""
    is_known = any(_known(word) for word in _fraction(unit) if word or not unit)
    return quantities([unit])[0] if is_known else None


@lru_cache(maxsize=1024)
def factor(unit: str, into: str) -> float | None:
    """What a figure in `unit` is multiplied by. None if the two cannot be compared."""
    own, other = quantities([unit, into])
    if own.dimension == other.dimension:
        return own.size / other.size
    # A word that follows only some figures is a remark, unless it may be a unit.
    word = unit or into
    if not (unit and into) and not kind_and_size(word) and word[0] not in "kKMG":
        return 1.0
    return None


def clash(units: Mapping[str, str], others: Mapping[str, str]) -> str | None:
    """The name of a figure whose unit is not the same in both."""
    return next((n for n in units if n in others and factor(units[n], others[n]) != 1), None)


def _fraction(unit: str) -> tuple[str, str]:
    for ending, spelt in _RATES.items():
        unit = re.sub(f"(?:{ending})$", spelt, unit)
    above, _, below = unit.partition("/")
    return above.strip(), below.strip()


def _as_binary(word: str) -> str:
    return re.sub("^([KMGTPE])B$", r"\1iB", word)


def _readings(word: str) -> list[_Reading]:
    """The ways to read a word, the one without a prefix first."""
    if known := _known(word):
        return [known]
    return [_Reading(_singular(rest), size) for rest, size in _without_prefix(word)]


def _known(word: str) -> _Reading | None:
    if word != "M" and (seconds := seconds_in(word)):
        return _Reading("second", seconds)
    if size := _LOWER_CASE_SIZE.fullmatch(word):
        word = size[1].capitalize() + (size[2] or "B")
    for rest, multiple in _without_prefix(word):
        for spellings, (stem, amount) in _WORDS.items():
            if re.fullmatch(spellings, rest):
                return _Reading(stem, multiple * amount)
    return None


def _without_prefix(word: str) -> list[tuple[str, float]]:
    """The word itself; and for each prefix that it may have, the rest and the prefix's size."""
    fitting = (prefix for prefix in _PREFIXES if word.startswith(prefix))
    return [(word, 1.0), *((word.removeprefix(one), _PREFIXES[one]) for one in fitting)]


def _singular(word: str) -> str:
    return word.lower().removesuffix("s") if len(word) > 2 else word
