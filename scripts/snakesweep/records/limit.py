"""One expression of `require`: whether a config's figures meet it, and by how much they miss."""

import ast
import math
import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from types import MappingProxyType

from snakesweep.errors import SweepError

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
_SECONDS = {"us": 1e-6, "ms": 1e-3, "s": 1.0, "sec": 1.0, "min": 60.0, "h": 3600.0}
_WORD = re.compile(
    r"(?P<number>(?:\d[\d_]*\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)"
    r"(?: ?(?!(?:and|or)\b)(?P<unit>[A-Za-z%]+))?"
    r"|(?i:worst)\s*\(\s*(?P<worst>[^\W\d][\w.-]*)\s*\)"
    r"|(?P<name>[^\W\d][\w.]*(?:-[^\W\d][\w.]*)*)|&&?|\|\|?|≤|≥|=<|=>"
)
_SPELT = {"&": " and ", "&&": " and ", "|": " or ", "||": " or "}
_SPELT |= {"≤": "<=", "=<": "<=", "≥": ">=", "=>": ">="}
#: A relative difference below this is a rounding error.
_NOISE = 1e-13
_FARTHEST = 2.0


def figure_name(typed: str) -> str:
    """Ours may be in any letter case; a reported key is spelt as the program spells it."""
    return typed.lower() if typed.lower() in (*BUILT_IN_METRICS, "score") else typed


def metric_of(figure: str) -> str:
    """The figure `worst(size)` is that of the one run whose `size` is nearest to a limit."""
    return figure[6:-1] if figure.startswith("worst(") else figure


@dataclass(frozen=True)
class Limit:
    text: str

    @property
    def is_about_worst(self) -> bool:
        """Whether one run can miss it for good."""
        return all(name != metric_of(name) for name in self.names)

    @property
    def names(self) -> list[str]:
        """The metrics that it names. Raises SweepError if it is no limit."""
        return self._parsed[1]

    @cached_property
    def signs(self) -> dict[str, int]:
        """For each metric, +1 if a larger value helps to meet the limit, else -1."""

        def at(name: str, value: float) -> float:
            return self.excess(dict.fromkeys(self.names, 1.0) | {name: value})

        return {name: 1 if at(name, 1e12) < at(name, 1e-12) else -1 for name in self.names}

    def holds(self, figures: Figures) -> bool:
        return self.excess(figures) < 0

    def excess(self, figures: Figures) -> float:
        """Below 0 if the limit is met. Near it, this is the share by which it is missed."""
        try:
            excess = self._excess(self._parsed[0], [figures[name] for name in self.names])
        except (KeyError, ArithmeticError, ValueError):
            return _FARTHEST
        return _FARTHEST if math.isnan(excess) else excess

    @cached_property
    def _parsed(self) -> tuple[ast.expr, list[str]]:
        """In the tree, the metrics are named _0, _1 and so on."""
        names: list[str] = []
        source = _WORD.sub(lambda word: self._as_python(word, names), self.text)
        try:
            tree = ast.parse(" ".join(source.split()), mode="eval").body
            self._check(tree, is_condition=True)
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            raise self._error(
                "is no comparison of metrics. Write it like maxrss_mb <= 512, with + - * / **, "
                "and, or, not, abs, min, max and worst."
            ) from error
        if not names:
            raise self._error("names no metric. Write it like maxrss_mb <= 512.")
        return tree, names

    def _as_python(self, word: re.Match[str], names: list[str]) -> str:
        if word["unit"] and word["unit"] not in _SECONDS:
            raise self._error(
                f"has the unit '{word['unit']}'. Only times take one ({', '.join(_SECONDS)}). "
                "Give a plain number: maxrss_mb is in MiB, and sizes are in bytes."
            )
        if word["number"]:
            return repr(float(word["number"].replace("_", "")) * _SECONDS.get(word["unit"], 1.0))
        if not word["name"] and not word["worst"]:
            return _SPELT[word[0]]
        name = word["name"] or f"worst({figure_name(word['worst'])})"
        is_called = word.string[word.end() :].lstrip().startswith("(")
        if name.lower() in ("and", "or", "not") or (name in _FUNCTIONS and is_called):
            return name.lower()
        name = figure_name(name)
        names += [name] * (name not in names)
        return f"_{names.index(name)}"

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

    def _excess(self, node: ast.expr, values: list[float]) -> float:
        if isinstance(node, ast.BoolOp):
            parts = [self._excess(part, values) for part in node.values]
            return max(parts) if isinstance(node.op, ast.And) else min(parts)
        if isinstance(node, ast.UnaryOp):
            return -self._excess(node.operand, values)
        assert isinstance(node, ast.Compare)
        sides = [_number(side, values) for side in (node.left, *node.comparators)]
        return max(map(_compared, sides, node.ops, sides[1:]))

    def _error(self, fault: str) -> SweepError:
        return SweepError(f"in 'require', {self.text} {fault}")


def _compared(a: float, sign: ast.cmpop, b: float) -> float:
    """Never 0, so that `not` can turn it round."""
    above = (a - b) / (abs(a) / 2 + abs(b) / 2) if a != b else 0.0
    if abs(above) <= _NOISE:
        return -_NOISE if isinstance(sign, ast.LtE | ast.GtE | ast.Eq) else _NOISE
    if isinstance(sign, ast.Eq | ast.NotEq):
        return abs(above) if isinstance(sign, ast.Eq) else -abs(above)
    return above if isinstance(sign, ast.Lt | ast.LtE) else -above


def _number(node: ast.expr, values: list[float]) -> float:
    match node:
        case ast.Name(id=name):
            return values[int(name[1:])]
        case ast.Constant(value=float() as number):
            return number
        case ast.UnaryOp():
            return _number(node.operand, values) * (-1 if isinstance(node.op, ast.USub) else 1)
        case ast.BinOp():
            apply = _ARITHMETIC[type(node.op)]
            return apply(_number(node.left, values), _number(node.right, values))
        case ast.Call(func=ast.Name(id=name)):
            return _FUNCTIONS[name](*(_number(argument, values) for argument in node.args))
    raise ValueError
