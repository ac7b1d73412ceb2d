"""One expression of `require`: whether a config's figures meet it, and by how much they miss."""

import ast
import math
import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from types import MappingProxyType
from typing import NamedTuple

from snakesweep.errors import SweepError
from snakesweep.model.expression import ROUNDING_ERROR, comparisons, links, parse
from snakesweep.model.units import Dimension, Quantity, product, quantities

#: By the name of a metric.
Figures = Mapping[str, float]
NO_FIGURES: Figures = MappingProxyType({})
#: What every run has, whatever it reports.
BUILT_IN_METRICS = ("elapsed", "wall_sec", "cpu_sec", "maxrss_mb", "stdout_bytes")

_ARITHMETIC: dict[type, Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: math.pow,
}
_FUNCTIONS: dict[str, Callable[..., float]] = {"abs": abs, "min": min, "max": max}
#: Of the figures that we measure.
_OWN_UNITS = dict.fromkeys(("elapsed", "wall_sec", "cpu_sec", "service_cpu_sec"), "s")
_OWN_UNITS |= {"maxrss_mb": "MiB", "service_maxrss_mb": "MiB", "stdout_bytes": "B"}
_UNIT_IN_NAME = re.compile(r"_([num]s)(?:ec)?$")
_TIME: Dimension = {"second": 1}
#: A number with its unit if it has one, `worst(metric)`, or a name.
_TERM = (
    r"(?P<number>(?:\d[\d_]*\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)"
    r"(?: ?(?!(?:and|or)\b)"
    r"(?P<unit>(?:[^\W\d_]+|%)(?:/[^\W\d_]+\b)?|/(?:s|sec|min|h)\b))?"
    r"|(?i:worst)\s*\(\s*(?P<worst>[^\W\d][\w.-]*)\s*\)"
    r"|(?P<name>[^\W\d][\w.]*(?:-[^\W\d][\w.]*)*)"
)
#: No excess is larger: a difference is at most twice the mean size of its two sides.
_FARTHEST = 2.0


def figure_name(typed: str) -> str:
    """A metric's name: lower case for a built-in one, and else as it was typed."""
    return typed.lower() if typed.lower() in (*BUILT_IN_METRICS, "score") else typed


def metric_of(figure: str) -> str:
    """The metric that a figure is about: `size` for both `size` and `worst(size)`."""
    return figure.removeprefix("worst(")[:-1] if figure.startswith("worst(") else figure


class _Term(NamedTuple):
    """A metric, or a number with a unit."""

    metric: str = ""
    amount: float = 0.0
    unit: str = ""


class _Mismatch(Exception):
    """The two sides of a comparison or a sum are not of one kind."""


@dataclass(frozen=True)
class Limit:
    """One expression of `require`.

    `lat <= 15ms` and `p99 <= 2 * p50` convert units. `lat <= 15` takes the figure as printed.
    """

    text: str
    #: By a metric's name in lower case, the unit that the round's figures have, once it is known.
    units: dict[str, str] = field(default_factory=dict, compare=False)
    #: What `_sizes` has worked out for these units.
    _known_sizes: dict[tuple[ast.expr, ast.expr], dict[str, float] | None] = field(
        default_factory=dict, compare=False, repr=False
    )

    @property
    def is_about_worst(self) -> bool:
        """Whether one run can miss it for good."""
        return all(name != metric_of(name) for name in self.names)

    @cached_property
    def names(self) -> list[str]:
        """The metrics that it names. Raises SweepError if it is no limit."""
        return [term.metric for term in self._parsed[1].values() if term.metric]

    @cached_property
    def signs(self) -> dict[str, int]:
        """For each metric, +1 if a larger value helps to meet the limit, else -1."""
        plain = Limit(self.text)  # the figures' units may not be known yet, and change no sign
        plain._known_sizes.update(dict.fromkeys(plain._pairs))

        def at(name: str, value: float) -> float:
            return plain.excess(dict.fromkeys(self.names, 1.0) | {name: value})

        return {name: 1 if at(name, 1e12) < at(name, 1e-12) else -1 for name in self.names}

    def use_units(self, units: Mapping[str, str]) -> None:
        """Take note of the units of figures. Raises SweepError if its own do not fit them."""
        for name, unit in units.items():
            if self.units.get(name.lower()) != unit and not self.units.get(name.lower()):
                self.units[name.lower()] = unit
                self._known_sizes.clear()
        for pair in self._pairs:
            metrics = [term.metric for term in self._terms(pair).values() if term.metric]
            names = [metric_of(metric).lower() for metric in metrics]
            if all(name in self.units or name in _OWN_UNITS for name in names):
                try:
                    self._sizes(pair)
                except _Mismatch:
                    raise self._unit_error(pair, metrics) from None

    def check_plain_numbers(self, printed: Mapping[str, str]) -> None:
        """Refuse to compare a plain number with a figure that is also `printed` in another unit."""
        for name, unit in printed.items():
            for pair in self._pairs:
                metrics = (metric_of(term.metric).lower() for term in self._terms(pair).values())
                if name.lower() in metrics and self._sizes(pair) is None:
                    first = self.units[name.lower()]
                    raise self._error(
                        f"is unclear, as {name} is printed both in '{first or 'no unit'}' and in "
                        f"'{unit or 'no unit'}'. Write a unit after the number, as in "
                        f"10{first or unit}, and run again; the runs so far still count."
                    )

    def holds(self, figures: Figures) -> bool:
        return self.excess(figures) < 0

    def excess(self, figures: Figures) -> float:
        """Below 0 if the limit is met. Near it, this is the share by which it is missed."""
        try:
            excess = self._excess(self._parsed[0], self._values(figures))
        except (KeyError, ArithmeticError, ValueError, _Mismatch):
            return _FARTHEST
        return _FARTHEST if math.isnan(excess) else excess

    def _values(self, figures: Figures) -> dict[str, float]:
        terms = self._parsed[1].items()
        return {key: figures[term.metric] if term.metric else term.amount for key, term in terms}

    @cached_property
    def _pairs(self) -> list[tuple[ast.expr, ast.expr]]:
        """The two sides of each comparison."""
        return [(left, right) for left, _, right in comparisons(self._parsed[0])]

    def _terms(self, pair: tuple[ast.expr, ast.expr]) -> dict[str, _Term]:
        used = {node.id for side in pair for node in ast.walk(side) if isinstance(node, ast.Name)}
        return {key: term for key, term in self._parsed[1].items() if key in used}

    def _unit_of(self, metric: str) -> str:
        name = metric_of(metric).lower()
        in_name = _UNIT_IN_NAME.search(name)
        return _OWN_UNITS.get(name) or self.units.get(name) or (in_name[1] if in_name else "")

    def _sizes(self, pair: tuple[ast.expr, ast.expr]) -> dict[str, float] | None:
        """What turns each term of a comparison into base units. None if it is of plain numbers."""
        if pair not in self._known_sizes:
            self._known_sizes[pair] = self._work_out_sizes(pair)
        return self._known_sizes[pair]

    def _work_out_sizes(self, pair: tuple[ast.expr, ast.expr]) -> dict[str, float] | None:
        terms = self._terms(pair)
        units = [term.unit or self._unit_of(term.metric) for term in terms.values()]
        found = dict(zip(terms, quantities(units), strict=True))
        sizes = {key: quantity.size for key, quantity in found.items()}
        written = [found[key].dimension for key, term in terms.items() if term.unit]
        is_of_times = bool(written) and all(dimension == _TIME for dimension in written)
        if is_of_times and ("" in units or set(units) - {t.unit for t in terms.values()} == {"s"}):
            return sizes  # a bare figure or number is then taken to be in seconds
        if not written and any(metric_of(term.metric) in _OWN_UNITS for term in terms.values()):
            return None
        try:
            _common([_dimension(side, found) for side in pair])
        except _Mismatch:
            if written:
                raise
            return None
        is_scaled = any(
            quantity.size != 1 and not quantity.dimension for quantity in found.values()
        )
        return None if is_scaled and not written else sizes

    def _unit_error(self, pair: tuple[ast.expr, ast.expr], metrics: list[str]) -> SweepError:
        written = ", ".join(f"'{term.unit}'" for term in self._terms(pair).values() if term.unit)
        own = "; ".join(
            f"{name} is in '{unit}'" if (unit := self._unit_of(name)) else f"{name} has no unit"
            for name in metrics
        )
        return self._error(
            f"has the unit {written}, which cannot be converted: {own}. Give a unit of that kind, "
            "or a plain number."
        )

    @cached_property
    def _parsed(self) -> tuple[ast.expr, dict[str, _Term]]:
        """The tree, and its terms, which are named _0, _1 and so on in it."""
        terms: dict[_Term, str] = {}
        try:
            tree = parse(self.text, _TERM, lambda word: self._as_python(word, terms))
            self._check(tree, is_condition=True)
        except (ValueError, RecursionError) as error:
            raise self._error(
                "is no comparison of metrics. Write it like maxrss_mb <= 512, with + - * / **, "
                "and, or, not, abs, min, max and worst."
            ) from error
        if not any(term.metric for term in terms):
            raise self._error("names no metric. Write it like maxrss_mb <= 512.")
        return tree, {key: term for term, key in terms.items()}

    def _as_python(self, word: re.Match[str], terms: dict[_Term, str]) -> str:
        if word["number"]:
            amount = float(word["number"].replace("_", ""))
            if not word["unit"]:
                return repr(amount)
            return terms.setdefault(_Term(amount=amount, unit=word["unit"]), f"_{len(terms)}")
        name = word["name"] or f"worst({figure_name(word['worst'])})"
        is_called = word.string[word.end() :].lstrip().startswith("(")
        if name.lower() in ("and", "or", "not") or (name in _FUNCTIONS and is_called):
            return name.lower()
        return terms.setdefault(_Term(figure_name(name)), f"_{len(terms)}")

    def _check(self, node: ast.expr, is_condition: bool) -> None:
        match node:
            case ast.BoolOp(values=parts) if is_condition:
                pass
            case ast.UnaryOp(op=op) if is_condition == isinstance(op, ast.Not):
                parts = [node.operand]
            case ast.Compare() if is_condition:
                parts, is_condition = [node.left, *node.comparators], False
            case ast.BinOp(op=op) if type(op) in _ARITHMETIC and not is_condition:
                parts = [node.left, node.right]
            case ast.Call(func=ast.Name(id=name), args=parts) if name in _FUNCTIONS:
                if is_condition or not parts or (len(parts) == 1) != (name == "abs"):
                    raise ValueError
            case ast.Name() | ast.Constant(value=float()) if not is_condition:
                parts = []
            case _:
                raise ValueError
        for part in parts:
            self._check(part, is_condition)

    def _excess(self, node: ast.expr, values: Figures) -> float:
        if isinstance(node, ast.BoolOp):
            parts = [self._excess(part, values) for part in node.values]
            return max(parts) if isinstance(node.op, ast.And) else min(parts)
        if isinstance(node, ast.UnaryOp):
            return -self._excess(node.operand, values)
        assert isinstance(node, ast.Compare)
        excesses = []
        for left, sign, right in links(node):
            sizes = self._sizes((left, right))
            own = {key: values[key] * size for key, size in sizes.items()} if sizes else values
            excesses.append(_compared(_number(left, own), sign, _number(right, own)))
        return max(excesses)

    def _error(self, fault: str) -> SweepError:
        return SweepError(f"in 'require', {self.text} {fault}")


def _compared(a: float, sign: ast.cmpop, b: float) -> float:
    """The share by which the comparison is missed; below 0 if met. Never 0, so `not` negates it."""
    above = (a - b) / (abs(a) / 2 + abs(b) / 2) if a != b else 0.0
    if abs(above) <= ROUNDING_ERROR:
        return -ROUNDING_ERROR if isinstance(sign, ast.LtE | ast.GtE | ast.Eq) else ROUNDING_ERROR
    if isinstance(sign, ast.Eq | ast.NotEq):
        return abs(above) if isinstance(sign, ast.Eq) else -abs(above)
    return above if isinstance(sign, ast.Lt | ast.LtE) else -above


def _dimension(node: ast.expr, terms: Mapping[str, Quantity]) -> Dimension | None:
    """The dimension of an expression; None for 0, which fits any. Raises _Mismatch."""
    match node:
        case ast.Name(id=name):
            return terms[name].dimension
        case ast.UnaryOp():
            return _dimension(node.operand, terms)
        case ast.BinOp(op=ast.Add() | ast.Sub()):
            return _common([_dimension(node.left, terms), _dimension(node.right, terms)])
        case ast.BinOp(op=ast.Pow(), right=ast.Constant(value=float() as power)):
            return product({}, _dimension(node.left, terms) or {}, power)
        case ast.BinOp():
            left, right = (_dimension(side, terms) or {} for side in (node.left, node.right))
            return product(left, right, -1 if isinstance(node.op, ast.Div) else 1)
        case ast.Call():
            return _common([_dimension(argument, terms) for argument in node.args])
        case ast.Constant(value=0):
            return None
    return {}


def _common(dimensions: list[Dimension | None]) -> Dimension | None:
    given = [dimension for dimension in dimensions if dimension is not None]
    if any(dimension != given[0] for dimension in given):
        raise _Mismatch
    return given[0] if given else None


def _number(node: ast.expr, values: Figures) -> float:
    match node:
        case ast.Name(id=name):
            return values[name]
        case ast.Constant(value=float() as number):
            return number
        case ast.UnaryOp():
            number = _number(node.operand, values)
            return -number if isinstance(node.op, ast.USub) else number
        case ast.BinOp():
            apply = _ARITHMETIC[type(node.op)]
            return apply(_number(node.left, values), _number(node.right, values))
        case ast.Call(func=ast.Name(id=name)):
            return _FUNCTIONS[name](*(_number(argument, values) for argument in node.args))
    raise ValueError
