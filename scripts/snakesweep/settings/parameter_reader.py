"""A checked parameter, from the words that the user typed."""

import re
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal

from snakesweep.errors import SweepError, suggestion
from snakesweep.model.config import Value, as_text
from snakesweep.model.numbers import parse_number
from snakesweep.model.space.parameter import KINDS, Parameter

_MAX_STEPS = 100_000
_RESERVED = ("id", "rep", "run_dir", "build_dir")
_NAME = re.compile(r"[^\W\d][\w.-]*")


def define(
    name: str,
    kind: str,
    items: Sequence[Value],
    steps: str | None = None,
    step: str | None = None,
    log: bool = False,
) -> Parameter:
    if not _NAME.fullmatch(name):
        raise SweepError(f"'{name}' is no parameter name. Start with a letter, and use no spaces.")
    if name in _RESERVED:
        raise SweepError(f"the name '{name}' is taken by the template {{{name}}}. Rename it.")
    if kind.lower() not in KINDS:
        raise SweepError(f"unknown type '{kind}'. {suggestion(kind, KINDS)}")
    kind = kind.lower()
    if log and kind in ("choice", "flag"):
        raise SweepError("log goes with int or float, as in {int: [1, 1000], log: true}.")
    if kind in ("choice", "flag"):
        parameter = _choice(name, items) if kind == "choice" else _flag(name, items)
    else:
        parameter = _range(name, "log" if log and kind == "float" else kind, items)
    if log and kind == "int":
        if parameter.low < 1:
            raise SweepError(f"a log scale starts above 0; the low end is {parameter.low:g}.")
        parameter = replace(parameter, log=parameter.size > 1)
    if step is not None:
        if log or steps is not None or kind not in ("int", "float"):
            raise SweepError(
                "step, the distance between values, goes with int or float, and not with log or "
                "steps. For a number of values, give steps alone."
            )
        parameter = _stepped(parameter, step)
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


def _flag(name: str, items: Sequence[Value]) -> Parameter:
    on, off = items[:1], items[1:] or [""]
    values = _choice(name, [*off, *on]).values
    if len(items) > 2 or len(values) != 2:
        raise SweepError(
            "flag takes the text for on, and optionally another for off, as in {flag: --fast} "
            "or {flag: [--fast, --no-fast]}."
        )
    return Parameter(name, "flag", values)


def _stepped(parameter: Parameter, step: str) -> Parameter:
    width, whole = parse_number(step), parameter.kind == "int"
    if width is None or width <= 0 or (whole and not width.is_integer()):
        wanted = "a whole number" if whole else "a number"
        raise SweepError(f"step is '{step}'. Give {wanted} above 0.")
    if whole:
        return replace(parameter, step=int(width))
    if parameter.values:
        return parameter
    low, high, exact = (Decimal(repr(x)) for x in (parameter.low, parameter.high, width))
    if (count := int((high - low) / exact) + 1) > _MAX_STEPS:
        raise SweepError(f"step {step} gives over {_MAX_STEPS:,} values. Widen it, or drop it.")
    return _choice(parameter.name, [repr(float(low + i * exact)) for i in range(count)])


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
