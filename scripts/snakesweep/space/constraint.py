"""Expressions over parameter names that a config must satisfy."""

import ast
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from snakesweep.errors import SweepError, suggestion

_FUNCTIONS = ("abs", "sqrt", "log", "log10", "exp", "floor", "ceil")
_ALLOWED = (
    *(ast.Expression, ast.BoolOp, ast.BinOp, ast.UnaryOp, ast.Compare, ast.Call, ast.Name),
    *(ast.Constant, ast.List, ast.Tuple, ast.Load, ast.boolop, ast.operator, ast.unaryop),
    ast.cmpop,
)


class Constraint:
    def __init__(self, text: str, names: Sequence[str]) -> None:
        self.text = text
        #: From the name in the expression to the parameter's.
        spelt = {name.replace("-", "_").replace(".", "_"): name for name in names}
        try:
            tree = ast.parse(" ".join(text.split("\n")).strip(), mode="eval")
        except (SyntaxError, ValueError, RecursionError) as error:
            raise self._error("is no expression. Use ==, !=, <=, and, or, not.") from error
        nodes = list(ast.walk(tree))
        called = [node.func for node in nodes if isinstance(node, ast.Call)]
        if not all(isinstance(node, _ALLOWED) for node in nodes) or not all(
            isinstance(function, ast.Name) and function.id in _FUNCTIONS for function in called
        ):
            raise self._error(
                f"may hold only arithmetic, comparisons, and, or, not and {', '.join(_FUNCTIONS)}. "
                "Write parameter names bare, without braces."
            )
        used = [node for node in nodes if isinstance(node, ast.Name) and node not in called]
        self._columns = {}
        for node in used:
            if node.id not in spelt:
                raise self._error(
                    f"names '{node.id}', which is no parameter. {suggestion(node.id, spelt)} "
                    "A text value needs quotes."
                )
            # pandas gives names such as `list` and `inf` a meaning of their own.
            self._columns[f"p_{node.id}"] = spelt[node.id]
            node.id = f"p_{node.id}"
        if not used:
            raise self._error("names no parameter.")
        self._expression = ast.unparse(tree)

    @property
    def names(self) -> list[str]:
        return list(self._columns.values())

    def holds(self, columns: Mapping[str, NDArray[Any]]) -> NDArray[np.bool_]:
        import pandas as pd

        frame = pd.DataFrame({alias: columns[name] for alias, name in self._columns.items()})
        try:
            with np.errstate(all="ignore"):
                verdict = np.asarray(frame.eval(self._expression, engine="python"))
        except Exception as error:  # pandas has no common base for these
            raise self._error(
                f"cannot be worked out ({error}). Compare numbers with numbers, text with text."
            ) from error
        if verdict.dtype != bool or verdict.shape != (len(frame),):
            raise self._error("is not true or false. Compare it with something, as in a * b <= 64.")
        return verdict

    def _error(self, fault: str) -> SweepError:
        return SweepError(f"the constraint '{self.text}' {fault}")
