"""The R expressions of irace's files, in the form of our constraints."""

import operator
import re
from collections.abc import Sequence

from snakesweep.errors import SweepError
from snakesweep.records.config import as_text
from snakesweep.space.parameter import Parameter

_QUOTED = r""""[^"]*"|'[^']*'"""
_NAME = r"(?<![\w.])[A-Za-z_][\w.]*"
_FUNCTIONS = {
    **{name: name for name in ("min", "max", "abs", "sqrt", "exp", "floor", "round", "trunc")},
    **{name: name for name in ("log", "log2", "log10")},
    **{"c": "", "as.numeric": "", "as.double": "", "as.character": ""},
    **{"ceiling": "ceil", "as.integer": "trunc", "pmin": "min", "pmax": "max"},
}
_OPERATORS = {"%in%": " in ", "%%": "%", "%/%": "//", "^": "**", "!": " not "}
_OPERATORS |= {"&": " and ", "&&": " and ", "|": " or ", "||": " or "}
_PART = re.compile(
    rf"(?P<text>{_QUOTED})"
    rf"|is\.na\(\s*(?P<missing>{_NAME})\s*\)"
    rf"|(?P<member>{_NAME})\s*%in%\s*(?P<among>c\((?:{_QUOTED}|[^()])*\)|\d+:\d+)"
    rf"|(?P<function>{_NAME})\s*\("
    r"|(?<![\w.])(?P<first>\d{1,4}):(?P<last>\d{1,4})(?![\w.])"
    r"|(?<![\w.])(?P<whole>\d+)L\b"
    r"|%[^%\s]*%|\^|!(?!=)|&&?|\|\|?"
)
_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def from_r(text: str) -> str:
    return _PART.sub(_translated, text).strip()


def _translated(part: re.Match[str]) -> str:
    if part["text"]:
        return repr(" ".join(part["text"][1:-1].split()))
    if part["missing"]:
        return f"(not active({part['missing']}))"
    if part["member"]:  # in R, a missing value is plainly not among them
        among = from_r(part["among"])
        among = among if among.startswith("(") else f"({among})"
        return f"(active({part['member']}) and {part['member']} in {among})"
    if part["first"]:
        low, high = sorted((int(part["first"]), int(part["last"])))
        return ", ".join(map(str, range(low, high + 1)))
    if part["whole"]:
        return part["whole"]
    name, known = (part["function"], _FUNCTIONS) if part["function"] else (part[0], _OPERATORS)
    if name not in known:
        raise SweepError(f"R's {name} is not supported. Use {' '.join(known)}.")
    return known[name] + "(" * (known is _FUNCTIONS)


def check_ordering(text: str, parameters: Sequence[Parameter]) -> None:
    """irace orders a categorical's values as text. Refuse where that differs from their numbers."""
    choices = {one.name: one for one in parameters if one.values and one.numbers is not None}
    for name, sign, number in re.findall(rf"({_NAME})\s*([<>]=?)\s*(-?\d+(?:\.\d+)?)", text):
        texts = map(as_text, choices[name].values if name in choices else ())
        compare = _ORDERINGS[sign]
        if any(compare(one, number) != compare(float(one), float(number)) for one in texts):
            raise SweepError(
                f"irace would work out {name} {sign} {number} on text, where 10 comes before 5. "
                f"Write as.numeric({name}) {sign} {number}."
            )
