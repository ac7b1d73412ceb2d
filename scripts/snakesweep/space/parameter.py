"""One axis of a space."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from snakesweep.errors import SweepError, suggestion
from snakesweep.records.config import Value, as_text
from snakesweep.records.numbers import parse_number

Floats = NDArray[np.float64]

KINDS = ("choice", "int", "pow2", "float", "log")
#: The levels that a grid gives a float or log range without `steps`.
DEFAULT_STEPS = 5
_MAX_STEPS = 100_000
_RESERVED = ("id", "rep", "run_dir", "build_dir")
_NAME = re.compile(r"[^\W\d][\w.-]*")


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: str
    #: Every value of a `choice` or `pow2`.
    values: tuple[Value, ...] = ()
    low: float = 0.0
    high: float = 0.0
    steps: int | None = None

    @property
    def continuous(self) -> bool:
        return self.kind in ("float", "log")

    @property
    def size(self) -> float:
        if self.continuous:
            return math.inf
        return len(self.values) or int(self.high) - int(self.low) + 1

    @cached_property
    def numbers(self) -> Floats | None:
        """`values` as numbers, if they all are."""
        parsed = [parse_number(as_text(value)) for value in self.values]
        return None if None in parsed else np.array(parsed, dtype=float)

    def signature(self) -> str:
        """Stored rounds hold a digest of this: a new field may add to it only where it is set."""
        return (
            f"Parameter(name={self.name!r}, kind={self.kind!r}, values={self.values!r}, "
            f"low={self.low!r}, high={self.high!r}, steps={self.steps!r})"
        )

    def codes(self, unit: Floats) -> Floats:
        """Uniform draws from [0, 1) as codes."""
        return unit if self.continuous else np.minimum(np.floor(unit * self.size), self.size - 1)

    def value(self, code: float) -> Value:
        if self.values:
            return self.values[int(code)]
        if self.kind == "int":
            return str(int(self.low) + int(code))
        # Six significant digits, and more for a range that is narrow beside its size.
        narrow = math.log10(max(abs(self.low), abs(self.high)) / (self.high - self.low))
        number = float(f"{float(self._scale(np.array(code))):.{6 + max(int(narrow), 0)}g}")
        return repr(min(max(number, self.low), self.high))

    def code(self, value: Value) -> float | None:
        """The inverse of `value`; None for a value outside the range."""
        if value in self.values:
            return self.values.index(value)
        number = parse_number(as_text(value))
        if number is None:
            return None
        if self.values:
            same = [parse_number(as_text(known)) == number for known in self.values]
            return same.index(True) if any(same) else None
        if not self.low <= number <= self.high:
            return None
        if self.kind == "int":
            return number - self.low if number.is_integer() else None
        if self.kind == "log":
            return math.log(number / self.low) / math.log(self.high / self.low)
        return (number - self.low) / (self.high - self.low)

    def column(self, codes: Floats) -> NDArray[Any]:
        """The values as constraints see them: numbers where they are numbers."""
        if not self.values:
            return self._scale(codes) if self.continuous else self.low + codes
        if self.numbers is not None:
            return np.take(self.numbers, codes.astype(int))
        texts = map(as_text, self.values)
        mixed = [text if (number := parse_number(text)) is None else number for text in texts]
        return np.take(np.array(mixed, dtype=object), codes.astype(int))

    def on_grid(self) -> "Parameter":
        """This axis with `steps` evenly spaced levels, ends included."""
        steps = self.steps or (DEFAULT_STEPS if self.continuous else self.size)
        if steps >= self.size:
            return self
        codes = np.linspace(0, 1 if self.continuous else self.size - 1, int(steps))
        levels = (self.value(code) for code in (codes if self.continuous else codes.round()))
        return replace(self, kind="choice", values=tuple(dict.fromkeys(levels)), steps=None)

    def _scale(self, unit: Floats) -> Floats:
        if self.kind == "log":
            return np.asarray(self.low * (self.high / self.low) ** unit)
        return self.low * (1 - unit) + self.high * unit


def define(name: str, kind: str, items: Sequence[Value], steps: str | None = None) -> Parameter:
    """A checked parameter, from the words that the user typed."""
    if not _NAME.fullmatch(name):
        raise SweepError(f"'{name}' is no parameter name. Start with a letter, and use no spaces.")
    if name in _RESERVED:
        raise SweepError(f"the name '{name}' is taken by the template {{{name}}}. Rename it.")
    if kind.lower() not in KINDS:
        raise SweepError(f"unknown type '{kind}'. {suggestion(kind, KINDS)}")
    kind = kind.lower()
    parameter = _choice(name, items) if kind == "choice" else _range(name, kind, items)
    if name in ("omp", "ranks") and not _counts(parameter):
        raise SweepError(f"'{name}' takes whole numbers from 1 up, such as [1, 2, 4].")
    if steps is None:
        return parameter
    if not steps.isdecimal() or not 2 <= int(steps) <= _MAX_STEPS:
        raise SweepError(f"steps is '{steps}'. Give a whole number from 2 to {_MAX_STEPS}.")
    return replace(parameter, steps=int(steps))


def _choice(name: str, items: Sequence[Value]) -> Parameter:
    if not items:
        raise SweepError("it has no values. List at least one.")
    if any(mark in as_text(item) for item in items for mark in "\n\r\0"):
        raise SweepError("a value holds a line break or NUL, which configs.tsv cannot store.")
    return Parameter(name, "choice", tuple(dict.fromkeys(items)))


def _range(name: str, kind: str, items: Sequence[Value]) -> Parameter:
    bounds = [parse_number(as_text(item)) for item in items]
    if len(bounds) != 2 or bounds[0] is None or bounds[1] is None:
        found = " ".join(map(as_text, items)) or "nothing"
        raise SweepError(f"{kind} takes two numbers, low and high, such as 1 and 2.0; got {found}.")
    low, high = bounds[0], bounds[1]
    if low > high:
        raise SweepError(f"the low end {low:g} is above the high end {high:g}. Swap them.")
    if kind in ("log", "pow2") and low <= 0:
        raise SweepError(f"{kind} takes values above 0 (not exponents); the low end is {low:g}.")
    if kind == "int" and not all(end.is_integer() and abs(end) < 2**52 for end in (low, high)):
        raise SweepError("int takes whole numbers below 2^52. Use float for fractions.")
    if kind == "pow2":
        powers = (2**exponent for exponent in range(-64, 128))
        values = tuple(str(power) for power in powers if low <= power <= high)
        if not values:
            raise SweepError(f"no power of two lies from {low:g} to {high:g}. Widen the range.")
        return Parameter(name, kind, values)
    if low == high and kind != "int":
        return Parameter(name, "choice", (items[0],))
    return Parameter(name, kind, low=low, high=high)


def _counts(parameter: Parameter) -> bool:
    if parameter.values:
        return all(as_text(value).isdecimal() and int(as_text(value)) for value in parameter.values)
    return parameter.kind == "int" and parameter.low >= 1
