"""The R expressions of irace's files, in the form of our constraints."""

import operator
import re
from collections.abc import Sequence

from snakesweep.errors import SweepError
from snakesweep.model.config import as_text
from snakesweep.model.space.parameter import Parameter

_QUOTED = r""""[^"]*"|'[^']*'"""
_NAME = r"(?<![\w.])[A-Za-z_][\w.]*"
_RANGE = r"-?\d+L?\s*:\s*-?\d+L?"
#: In R, but not in Python, %% binds more tightly than * and /.
_AMBIGUOUS = re.compile(r"(?<![%*])[*/](?![%*])[\s-]*[\w.]+(\s*\^[\s-]*[\w.]+)*\s*%/?%")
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
    rf"|(?P<member>{_NAME})\s*%in%\s*(?P<among>c\((?:{_QUOTED}|[^()])*\)|{_RANGE}|\({_RANGE}\))"
    rf"|(?P<function>{_NAME})\s*\("
    r"|(?<![\w.])(?P<first>-?\d{1,4})L?\s*:\s*(?P<last>-?\d{1,4})L?(?![\w.])"
    r"|(?<![\w.])(?P<whole>\d+)L\b"
    r"|%[^%\s]*%|\^|!(?!=)|&&?|\|\|?"
)
_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def from_r(text: str) -> str:
    flat, count = re.sub(_QUOTED, "x", text), 1
    while count:
        if _AMBIGUOUS.search(flat):
            raise SweepError(
                f"in {text}, R works out %% before * and /. Add brackets, as in a * (b %% 2)."
            )
        flat, count = re.subn(r"\([^()]*\)", "x", flat, count=1)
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
    return f"{known[name]}(" if part["function"] else known[name]


def check_ordering(text: str, parameters: Sequence[Parameter]) -> None:
    """irace orders a categorical's values as text. Refuse where that differs from their numbers."""
    choices = {one.name: one for one in parameters if one.values}
    number = r"(?<![\w.])-?\d+(?:\.\d+)?"
    found = re.findall(rf"({_NAME})\s*([<>]=?)\s*({number})", text)
    mirrored = re.findall(rf"({number})\s*([<>]=?)\s*({_NAME})", text)
    found += [(name, sign.translate({60: ">", 62: "<"}), value) for value, sign, name in mirrored]
    for name, sign, value in (one for one in found if one[0] in choices):
        texts, compare = map(as_text, choices[name].values), _ORDERINGS[sign]
        if choices[name].numbers is None or any(
            compare(one, value) != compare(float(one), float(value)) for one in texts
        ):
            raise SweepError(
                f"irace would work out {name} {sign} {value} on text, where 10 comes before 5. "
                f"Write as.numeric({name}) {sign} {value}."
            )
