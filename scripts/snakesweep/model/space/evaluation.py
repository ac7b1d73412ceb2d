"""Working out a constraint for many points at once, as a person would on paper.

Rounding errors do not count, so 0.1 + 0.2 is 0.3. A choice is a number, a text or a switch,
whichever the expression asks for.
"""

import ast
import functools
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from snakesweep.model.config import as_text
from snakesweep.model.expression import ROUNDING_ERROR, links
from snakesweep.model.numbers import parse_number, parse_switch
from snakesweep.model.space.parameter import INACTIVE, Floats, Parameter

Mask = NDArray[np.bool_]


class Unworkable(Exception):
    """The expression asks for something that its values cannot do."""


class _Choice(NamedTuple):
    parameter: Parameter
    codes: NDArray[np.intp]


def _snapped(x: Any) -> Any:
    """`x`, or the whole number that it misses by a rounding error."""
    whole = np.rint(x)
    return np.where(np.abs(x - whole) <= ROUNDING_ERROR * np.abs(x), whole, x)


def _are_whole(a: Any, b: Any) -> Any:
    return (a == np.rint(a)) & (b == np.rint(b))


def _difference(a: Any, b: Any) -> Any:
    is_noise = (np.abs(a - b) < ROUNDING_ERROR * np.abs(a)) & ~_are_whole(a, b)
    return np.where(is_noise | (a == b), 0.0, a - b)


def _quotient(a: Any, b: Any) -> Any:
    return np.floor(np.where(_are_whole(a, b), a / b, _snapped(a / b)))


OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: lambda a, b: _difference(a, -b),
    ast.Sub: _difference,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: _quotient,
    ast.Mod: lambda a, b: np.where(_are_whole(a, b), a % b, _difference(a, b * _quotient(a, b))),
    ast.Pow: np.power,
}
FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in ("abs", "sqrt", "log", "log2", "log10", "exp")},
    "floor": lambda x: np.floor(_snapped(x)),
    "ceil": lambda x: np.ceil(_snapped(x)),
    "round": np.rint,
    "trunc": lambda x: np.trunc(_snapped(x)),
    "min": lambda *many: functools.reduce(np.minimum, many),
    "max": lambda *many: functools.reduce(np.maximum, many),
}
#: `active(name)` is true where that parameter has a value.
ACTIVE = "active"
_ORDERINGS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
}


def items(node: ast.expr) -> list[ast.expr]:
    return node.elts if isinstance(node, ast.List | ast.Tuple) else [node]


class Evaluation:
    """Works out expressions at many points.

    `live` marks the points that `and` and `or` have not decided yet. Only those raise errors.
    With `strict`, a number is no truth value, so that `a & (a - 1)` is not taken for `and`.
    """

    def __init__(self, columns: Mapping[str, tuple[Parameter, Floats]], strict: bool) -> None:
        self._values = {
            name: _Choice(p, codes.astype(np.intp)) if p.values else p.column(codes)
            for name, (p, codes) in columns.items()
        }
        self._all = np.ones(len(next(iter(columns.values()))[1]), dtype=bool)
        self._strict = strict
        self._inactive = {name: codes == INACTIVE for name, (p, codes) in columns.items() if p.when}

    def number(self, node: ast.expr) -> Floats:
        return np.asarray(_number(self._value(node, self._all), self._all), dtype=float)

    def verdict(self, node: ast.expr, unknown: bool) -> Mask | None:
        """None if the expression is not true or false.

        A comparison with an inactive parameter is neither. `unknown` is the verdict where that
        leaves the whole open.
        """
        if isinstance(node, ast.BoolOp | ast.Compare) or _is_negation(node):
            return np.asarray(self._all & self._condition(node, self._all, unknown))
        value = self._value(node, self._all)
        if isinstance(value, _Choice):
            is_verdict = None not in value.parameter.switches
        else:
            is_verdict = np.asarray(value).dtype == bool
        return self._all & self._condition(node, self._all, unknown) if is_verdict else None

    def _condition(self, node: ast.expr, live: Mask, unknown: bool) -> Any:
        if isinstance(node, ast.BoolOp):
            goes_on, still = isinstance(node.op, ast.And), live
            for part in node.values:
                still = still & (self._condition(part, still, unknown) == goes_on)
            return still if goes_on else ~still
        if isinstance(node, ast.UnaryOp) and _is_negation(node):
            return ~self._condition(node.operand, live, not unknown)
        is_open = ~self._all
        if self._inactive and not _asks_activity(node):
            for name in (one.id for one in ast.walk(node) if isinstance(one, ast.Name)):
                is_open = is_open | self._inactive.get(name, False)
        return np.where(is_open, unknown, self._truth(self._value(node, live & ~is_open)))

    def _value(self, node: ast.expr, live: Mask) -> Any:
        match node:
            case ast.Name(id=name):
                return self._values[name] if name in self._values else parse_switch(name)
            case ast.Constant(value=str() | int() | float() as constant):
                return constant
            case ast.BoolOp() | ast.UnaryOp(op=ast.Not()):
                return self._condition(node, live, False)
            case ast.Call(args=[ast.Name(id=name)]) if _asks_activity(node):
                return ~self._inactive.get(name, ~self._all)
            case ast.Call() if _asks_activity(node):
                raise Unworkable(f"{ACTIVE} takes the name of one parameter")
            case ast.UnaryOp():
                number = _number(self._value(node.operand, live), live)
                return -number if isinstance(node.op, ast.USub) else number
            case ast.BinOp():
                a, b = (_number(self._value(side, live), live) for side in (node.left, node.right))
                return OPERATORS[type(node.op)](a, b)
            case ast.Call(func=ast.Name(id=name), args=args):
                if not args or (len(args) > 1) != (name in ("min", "max")):
                    raise Unworkable(f"{name} does not take {len(args)} value(s)")
                return FUNCTIONS[name](*(_number(self._value(arg, live), live) for arg in args))
            case ast.Compare():
                for left, operator, right in links(node):
                    live = live & self._compare(self._value(left, live), operator, right, live)
                return live
        raise Unworkable(f"{ast.unparse(node)} is no value here")

    def _compare(self, left: Any, operator: ast.cmpop, right: ast.expr, live: Mask) -> Any:
        if order := _ORDERINGS.get(type(operator)):
            other = self._value(right, live)
            if _is_text(left) and _is_text(other):
                return order(_texts(left), _texts(other))
            return order(_difference(_number(left, live), _number(other, live)), 0)
        found = ~self._all
        for item in items(right):
            found = found | _equal(left, self._value(item, live), live)
        return ~found if isinstance(operator, ast.NotEq | ast.NotIn | ast.IsNot) else found

    def _truth(self, value: Any) -> Any:
        if isinstance(value, str):
            raise Unworkable(f"'{value}' is neither true nor false; for several, use in [...]")
        if isinstance(value, _Choice):
            if not self._strict or None not in value.parameter.switches:
                return value.parameter.truths[value.codes]
        elif not self._strict or np.asarray(value).dtype == bool:
            return np.asarray(value) != 0
        raise Unworkable("& and | join comparisons, and do not work on bits")


def _is_negation(node: ast.expr) -> bool:
    return isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not)


def _asks_activity(node: ast.expr) -> bool:
    return isinstance(node, ast.Call) and getattr(node.func, "id", None) == ACTIVE


def _is_text(value: Any) -> bool:
    if isinstance(value, _Choice):
        return bool(np.isnan(value.parameter.amounts).all())
    return isinstance(value, str) and parse_number(value) is None


def _texts(value: Any) -> Any:
    if isinstance(value, _Choice):
        return np.array([as_text(one) for one in value.parameter.values])[value.codes]
    return np.array(value)


def _number(value: Any, live: Mask) -> Any:
    if isinstance(value, _Choice):
        numbers = value.parameter.amounts[value.codes]
        if (wrong := np.isnan(numbers) & live).any():
            text = as_text(value.parameter.values[value.codes[wrong.argmax()]])
            raise Unworkable(f"{value.parameter.name} can be '{text}', which is no number")
        return numbers
    if _is_text(value):
        raise Unworkable(f"'{value}' is no number")
    return np.asarray(parse_number(value) if isinstance(value, str) else value, dtype=float)


def _equal(a: Any, b: Any, live: Mask) -> Any:
    if isinstance(b, _Choice):
        a, b = b, a
    if not isinstance(a, _Choice):
        if _is_text(a) and _is_text(b):
            return a == b
        return _difference(_number(a, live), _number(b, live)) == 0
    if isinstance(b, str | int | float):
        return a.parameter.equals(b)[a.codes]
    amounts = a.parameter.amounts[a.codes]
    if not isinstance(b, _Choice):
        return _difference(amounts, _number(b, live)) == 0
    same = amounts == b.parameter.amounts[b.codes]
    if a.parameter.kind == b.parameter.kind == "flag":
        return a.codes == b.codes
    return same | (_texts(a) == _texts(b)) if np.isnan(amounts).any() else same
