"""Expressions over parameter names that a config must satisfy."""

import ast
import contextlib
import keyword
import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from snakesweep.errors import SweepError, suggestion
from snakesweep.model.config import as_text
from snakesweep.model.expression import QUOTED, comparisons, parse
from snakesweep.model.numbers import parse_number, parse_switch
from snakesweep.model.space.evaluation import (
    ACTIVE,
    FUNCTIONS,
    OPERATORS,
    Evaluation,
    Mask,
    Unworkable,
    items,
)
from snakesweep.model.space.parameter import Floats, Parameter

_ALLOWED = (
    *(ast.BoolOp, ast.BinOp, ast.UnaryOp, ast.Compare, ast.Call, ast.Name),
    *(ast.Constant, ast.List, ast.Tuple, ast.Load, ast.boolop, ast.unaryop, ast.cmpop, *OPERATORS),
)
_CALLABLE = (*FUNCTIONS, ACTIVE)
_ORDERINGS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)


class Constraint:
    """A constraint, or with `condition_of` that parameter's `when`.

    Where the answer depends on an inactive parameter, a constraint holds and a `when` does not.
    """

    def __init__(self, text: str, parameters: Sequence[Parameter], condition_of: str = "") -> None:
        self.text, self._condition_of = text, condition_of
        by_name = {parameter.name: parameter for parameter in parameters}
        spelt = {_identifier(name): by_name[name] for name in by_name}
        spelt |= {name: by_name[name] for name in by_name if name in spelt}
        try:
            self._tree = _parse(text, list(by_name))
        except ValueError as error:
            renamed = [f" For '{n}', write {n}_." for n in by_name if keyword.iskeyword(n)]
            raise self._error(
                "is no expression. Use ==, !=, <=, and, or, not." + "".join(renamed)
            ) from error
        nodes = list(ast.walk(self._tree))
        called = [node.func for node in nodes if isinstance(node, ast.Call)]
        for node in nodes:
            if isinstance(node, ast.Attribute) and node not in called:
                raise self._unknown(ast.unparse(node), list(by_name))
        if not all(isinstance(node, _ALLOWED) for node in nodes) or not all(
            isinstance(function, ast.Name) and function.id in _CALLABLE for function in called
        ):
            raise self._error(
                "may hold only arithmetic (+ - * / // % **), comparisons, and, or, not and "
                f"{', '.join(_CALLABLE)}. Write parameter names bare, without braces."
            )
        #: From a name in the expression to its parameter.
        self._used: dict[str, Parameter] = {}
        for node in nodes:
            if isinstance(node, ast.Name) and node not in called:
                if node.id in spelt:
                    self._used[node.id] = spelt[node.id]
                elif parse_switch(node.id) is None:
                    raise self._unknown(node.id, list(by_name))
        if not self._used:
            raise self._error("names no parameter.")
        self._bits = bool(re.search(r"(?<![&|])[&|](?![&|])", re.sub(QUOTED, "", text)))

    @property
    def names(self) -> list[str]:
        return [parameter.name for parameter in self._used.values()]

    def holds(self, codes: Mapping[str, Floats]) -> Mask:
        """At which points it holds. `codes` has a column for each of `names`."""
        with self._evaluation(codes) as evaluation:
            verdict = evaluation.verdict(self._tree, unknown=not self._condition_of)
        if verdict is None:
            raise self._error("is not true or false. Compare it with something, as in a * b <= 64.")
        return verdict

    def values(self, codes: Mapping[str, Floats]) -> Floats:
        """The expression's number at each point."""
        with self._evaluation(codes) as evaluation:
            return evaluation.number(self._tree)

    @contextlib.contextmanager
    def _evaluation(self, codes: Mapping[str, Floats]) -> Iterator[Evaluation]:
        columns = {alias: (p, codes[p.name]) for alias, p in self._used.items()}
        try:
            with np.errstate(all="ignore"):
                yield Evaluation(columns, strict=self._bits)
        except (Unworkable, RecursionError, OverflowError) as error:
            raise self._error(
                f"cannot be worked out ({error}). Compare numbers with numbers, text with text."
            ) from error

    def check_values(self) -> None:
        """Refuse a comparison of a choice with a value that it never has."""
        for left, operator, right in comparisons(self._tree):
            if not isinstance(operator, _ORDERINGS):
                for item in items(right):
                    self._check_value(left, item)
                    self._check_value(item, left)

    def _check_value(self, name: ast.expr, other: ast.expr) -> None:
        parameter = self._used.get(name.id) if isinstance(name, ast.Name) else None
        # irace's users narrow a domain and leave the conditions as they are.
        if (
            not parameter
            or parameter.kind not in ("choice", "flag")
            or parameter.switch is not None
        ):
            return
        if isinstance(other, ast.Name) and other.id not in self._used:
            value: object = parse_switch(other.id)
        elif isinstance(other, ast.Constant):
            value = other.value
        else:
            return
        if isinstance(value, str | int | float) and not parameter.equals(value).any():
            texts = [as_text(known) for known in parameter.values]
            remedy = suggestion(str(value), texts[:50])
            if (number := parse_number(str(value))) is not None and parameter.numbers is not None:
                remedy = f"Did you mean {texts[np.abs(parameter.numbers - number).argmin()]}?"
            raise self._error(
                f"compares '{parameter.name}' with {ast.unparse(other)}, which is none of its "
                f"values. {'Write on or off.' if parameter.kind == 'flag' else remedy}"
            )

    def _unknown(self, name: str, known: list[str]) -> SweepError:
        return self._error(
            f"names '{name}', which is no parameter. {suggestion(name, known)} "
            "A text value needs quotes."
        )

    def _error(self, fault: str) -> SweepError:
        if self._condition_of:
            return SweepError(f"the condition of '{self._condition_of}', {self.text}, {fault}")
        return SweepError(f"the constraint '{self.text}' {fault}")


def _identifier(name: str) -> str:
    return name + "_" if keyword.iskeyword(name) else re.sub("[-.]", "_", name)


def _parse(text: str, names: list[str]) -> ast.expr:
    """In the tree, names such as `model.dim` and `lambda` are identifiers."""
    whole_names = [
        re.escape(name)
        for name in sorted(names, key=len, reverse=True)
        if name not in ("and", "or", "not", "in")
        and not set(name.split("-")) <= set(names) - {name}  # a-b is a difference
    ]
    named = "|".join(whole_names) or "(?!)"
    return parse(text, rf"(?<![\w.])(?:{named})(?![\w.])", lambda match: _identifier(match[0]))
