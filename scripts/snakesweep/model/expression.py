"""The one syntax of constraints, conditions and the limits of `require`.

It is Python's, with C's and the mathematician's operators too, and with names such as `l2.miss`.
"""

import ast
import re
from collections.abc import Callable, Iterator

#: A relative difference below this is a rounding error, so that 0.1 + 0.2 equals 0.3.
ROUNDING_ERROR = 1e-13
QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_OPERATOR = r"&&?|\|\|?|~|!(?!=)|≤|≥|=<|=>"
_IN_PYTHON = {
    "&&": " and ",
    "&": " and ",
    "||": " or ",
    "|": " or ",
    "~": " not ",
    "!": " not ",
    "≤": "<=",
    "=<": "<=",
    "≥": ">=",
    "=>": ">=",
}


def parse(text: str, term: str, in_python: Callable[[re.Match[str]], str]) -> ast.expr:
    """The tree of an expression. Raises ValueError if it is none.

    Each match of the pattern `term` outside quotes is first replaced with what `in_python` gives.
    """

    def replaced(match: re.Match[str]) -> str:
        if match["quoted"]:
            return match["quoted"]
        if match["operator"]:
            return _IN_PYTHON[match["operator"]]
        return " " if match["space"] else in_python(match)

    pattern = rf"(?P<quoted>{QUOTED})|(?P<operator>{_OPERATOR})|(?P<space>\s+)|{term}"
    try:
        return ast.parse(re.sub(pattern, replaced, text).strip(), mode="eval").body
    except (SyntaxError, RecursionError, MemoryError) as error:
        raise ValueError(text) from error


def links(chain: ast.Compare) -> Iterator[tuple[ast.expr, ast.cmpop, ast.expr]]:
    """The single comparisons in a chain: `a < b` and `b < c` for `a < b < c`."""
    return zip([chain.left, *chain.comparators], chain.ops, chain.comparators, strict=False)


def comparisons(tree: ast.expr) -> Iterator[tuple[ast.expr, ast.cmpop, ast.expr]]:
    """Every single comparison in an expression."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Compare):
            yield from links(node)
