"""One axis of a space."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from snakesweep.model.config import Value, as_text, is_revision
from snakesweep.model.numbers import parse_number, parse_switch

Floats = NDArray[np.float64]

KINDS = ("choice", "int", "pow2", "float", "log", "flag")
#: The levels that a grid gives a float or log range without `steps`.
DEFAULT_STEPS = 5
#: The code of a parameter whose condition does not hold.
INACTIVE = -1.0


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: str
    #: Every value of a `choice` or `pow2`. A `flag` has its text for off, then that for on.
    values: tuple[Value, ...] = ()
    low: float = 0.0
    high: float = 0.0
    steps: int | None = None
    #: Of an `int`: the distance between its values, and whether they are drawn on a log scale.
    step: int = 1
    log: bool = False
    #: The condition under which it has a value at all.
    when: str = ""
    #: From irace's file: the text before its value, and the decimals of a real value.
    switch: str | None = None
    digits: int | None = None
    #: The program's own value, at which it needs no argument. It may lie outside the range.
    default: Value | None = None
    #: How it becomes arguments, if not as the setting `style` says.
    style: str | None = None
    #: Whether its values are git revisions, which their names stand for.
    is_git: bool = False

    @property
    def continuous(self) -> bool:
        return self.kind in ("float", "log")

    @property
    def size(self) -> float:
        if self.continuous:
            return math.inf
        return len(self.values) or (int(self.high) - int(self.low)) // self.step + 1

    @cached_property
    def numbers(self) -> Floats | None:
        """`values` as numbers, if they all are."""
        parsed = [parse_number(as_text(value)) for value in self.values]
        return None if None in parsed else np.array(parsed, dtype=float)

    @cached_property
    def ranks(self) -> NDArray[np.intp]:
        """The place of each of `values` among them, if they are numbers."""
        return (
            np.arange(len(self.values))
            if self.numbers is None
            else self.numbers.argsort().argsort()
        )

    @cached_property
    def switches(self) -> list[bool | None]:
        """Whether each of `values` means on or off, if it means either."""
        if self.kind == "flag":
            return [False, True]
        return [parse_switch(as_text(value)) for value in self.values]

    @cached_property
    def amounts(self) -> Floats:
        """`values` in arithmetic: a switch is 1 or 0, and other text NaN."""
        if self.kind == "flag" and self.numbers is None:
            return np.array(self.switches, dtype=float)
        parsed = (parse_number(as_text(value)) for value in self.values)
        pairs = zip(parsed, self.switches, strict=True)
        return np.array([on if number is None else number for number, on in pairs], dtype=float)

    @cached_property
    def truths(self) -> NDArray[np.bool_]:
        """`values` as conditions: off, zero and empty are false."""
        if self.kind == "flag":
            return np.array(self.switches)
        filled = np.array([bool(as_text(value)) for value in self.values])
        return np.asarray(filled & (self.amounts != 0))

    def equals(self, given: str | float) -> NDArray[np.bool_]:
        """Which of `values` a constraint means: the same text, else number, else switch."""
        if self.is_git:
            return np.asarray(np.arange(len(self.values)) == self.code(str(given)))
        if isinstance(given, str):
            same = np.array([as_text(value) == given for value in self.values])
            if same.any():
                return same
        number = parse_number(str(given))
        if number is not None and (self.amounts == number).any():
            return np.asarray(self.amounts == number)
        switch = parse_switch(str(given))
        return np.array([on is not None and on == switch for on in self.switches])

    def signature(self) -> str:
        """Stored rounds hold a digest of this: a new field may add to it only where it is set."""
        names = ("name", "kind", "values", "low", "high", "steps")
        fields = [f"{name}={getattr(self, name)!r}" for name in names]
        if self.step != 1:
            fields.append(f"step={self.step}")
        if self.when:
            fields.append(f"when={self.when!r}")
        if self.digits:
            fields.append(f"digits={self.digits}")
        if self.log:
            fields.append("log=True")
        return f"Parameter({', '.join(fields)})"

    def codes(self, unit: Floats) -> Floats:
        """Uniform draws from [0, 1) as codes."""
        if self.continuous:
            return unit
        if self.log:
            spread = self.low * ((self.high + 1) / self.low) ** unit - self.low
            return np.minimum(np.floor(spread), self.size - 1)
        return np.minimum(np.floor(unit * self.size), self.size - 1)

    def position(self, codes: Floats) -> Floats:
        """Where the values of an `int` on a log scale lie, from 0 to 1."""
        return np.asarray(np.log1p(codes / self.low) / math.log(self.high / self.low))

    def value(self, code: float) -> Value:
        if self.values:
            return self.values[int(code)]
        if self.kind == "int":
            return str(int(self.low) + int(code) * self.step)
        # Six significant digits, and more for a range that is narrow beside its size.
        narrow = math.log10(max(abs(self.low), abs(self.high)) / (self.high - self.low))
        number = float(f"{float(self._scale(np.array(code))):.{6 + max(int(narrow), 0)}g}")
        if self.low < 0 < self.high and 0 < abs(number) < 1e-14 * min(-self.low, self.high):
            return "0"  # all that is left is a rounding error
        return repr(min(max(number, self.low), self.high))

    def code(self, value: Value) -> float | None:
        """The inverse of `value`; None for a value outside the range."""
        if value in self.values:
            return self.values.index(value)
        if self.is_git:
            named = (
                i for i, own in enumerate(self.values) if is_revision(as_text(own), as_text(value))
            )
            return next(named, None)
        if self.kind == "flag":
            texts = [as_text(known) for known in self.values]
            on = texts.index(text) if (text := as_text(value)) in texts else parse_switch(text)
            return None if on is None else int(on)
        number = parse_number(as_text(value))
        if number is None:
            return None
        if self.values:
            same = [parse_number(as_text(known)) == number for known in self.values]
            return same.index(True) if any(same) else None
        if not self.low <= number <= self.high:
            return None
        if self.kind == "int":
            index = (number - self.low) / self.step
            return index if index.is_integer() else None
        if self.kind == "log":
            return math.log(number / self.low) / math.log(self.high / self.low)
        return (number - self.low) / (self.high - self.low)

    def nearest_code(self, value: Value) -> float | None:
        """Like `code`, but a number outside the range gets that of the closest one inside."""
        code, number = self.code(value), parse_number(as_text(value))
        if code is not None or number is None or self.kind == "flag":
            return code
        if self.values:
            return None if self.numbers is None else float(np.abs(self.numbers - number).argmin())
        number = min(max(number, self.low), self.high)
        if self.kind == "int":
            return float(min(round((number - self.low) / self.step), self.size - 1))
        return self.code(repr(number))

    def column(self, codes: Floats) -> NDArray[Any]:
        """The values of `codes`: numbers where they are numbers."""
        if not self.values:
            return self._scale(codes) if self.continuous else self.low + codes * self.step
        if self.numbers is not None:
            return np.take(self.numbers, codes.astype(int))
        texts = map(as_text, self.values)
        mixed = [text if (number := parse_number(text)) is None else number for text in texts]
        return np.take(np.array(mixed, dtype=object), codes.astype(int))

    def on_grid(self) -> "Parameter":
        """This axis with `steps` evenly spaced levels, ends included."""
        steps = self.steps or (DEFAULT_STEPS if self.continuous or self.log else self.size)
        if steps >= self.size:
            return self
        codes = np.linspace(0, 1 if self.continuous else self.size - 1, int(steps))
        if self.log:
            codes = np.geomspace(self.low, self.high, int(steps)) - self.low
        levels = (self.value(code) for code in (codes if self.continuous else codes.round()))
        values = tuple(dict.fromkeys(levels))
        return replace(self, kind="choice", values=values, steps=None, step=1, log=False)

    def _scale(self, unit: Floats) -> Floats:
        if self.kind == "log":
            numbers = np.asarray(self.low * (self.high / self.low) ** unit)
        else:
            numbers = self.low * (1 - unit) + self.high * unit
        return np.round(numbers, self.digits) + 0.0 if self.digits else numbers
