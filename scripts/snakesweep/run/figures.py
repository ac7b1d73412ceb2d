"""The figure that a text spells: with its sign, separators and exponent, and its unit."""

import itertools
import re

from snakesweep.model.numbers import parse_number
from snakesweep.model.units import TIMES, kind_and_size, seconds_in

# These are compiled when first needed: most programs print plain numbers.
TIME_UNIT = rf"(?i:{'|'.join(TIMES)})(?![^\W\d])"
SPAN = rf"(\d[\d.,]*(?:[eE][-+]?\d+)?|\.\d+)[ \t]*({TIME_UNIT})"
#: What may be a unit.
WORD = r"(?:[^\W\d_]|[%/])(?:[^\W\d_]|/(?=\w)){0,19}"
#: Words after a figure that are plainly no units.
REMARK = (
    r"(?i)(sub|in|un|non)?(optimal|feasible|sat\w*|valid|solved|known|converged)|ok|done|found|"
    r"best|new|time\w*|pass\w*|fail\w*"
)
#: Between a figure and the unit that was found near it.
BEFORE_UNIT = "\0"
#: No figure is longer than this many characters.
LONGEST = 64
_CLOCK = r"(?:(?:(\d{1,9})-)?(\d{1,9}):)?(\d{1,9}):([0-5]?\d(?:\.\d*)?)"
#: What can only stand between thousands. Some locales use a thin or an unbreakable space.
GROUPING = "_'\N{NO-BREAK SPACE}\N{THIN SPACE}\N{NARROW NO-BREAK SPACE}"
#: One comma and no point could be a decimal comma, so `1,234` is not among these.
_GROUPED = (
    r"[-+]?[1-9]\d{0,2}(?:(?:,\d{3})+\.\d+|(?:,\d{3}){2,}|"
    rf"(?:[{GROUPING}]\d{{3}})+(?:\.\d+)?)"
)
_NO_RESULT = (
    r"(?i)\W*(|nan(\(\w*\))?|inf(inity)?|none|null|nil|n/?a|unknown|\(no match\)|"
    r"(skip|err|fail|time[d_ -]*out|infeasible|unsat|unsolved)\D*)[.,;:]*"
)
_MULTIPLES = {"k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9}
_POWER_OF_TEN = r"(?:(?<=\d) ?[×x·] ?|(≈ ?))10([⁻⁺]?[⁰¹²³⁴⁵⁶⁷⁸⁹]+|\^[-+]?\d+)"
_EXPONENT = str.maketrans("⁻⁺⁰¹²³⁴⁵⁶⁷⁸⁹", "-+0123456789", "^")


def with_plain_exponents(text: str) -> str:
    """The text with `1.5×10³` as `1.5e3`, and JMH's `≈ 10⁻⁴` as `1e-4`."""

    def plain(power: re.Match[str]) -> str:
        return ("1e" if power[1] else "e") + power[2].translate(_EXPONENT)

    if text.isascii() and "10^" not in text:
        return text
    return re.sub(_POWER_OF_TEN, plain, text)


def says_no_result(text: str) -> bool:
    """Whether a text in a figure's place says that there is none, as `nan` and `skipped` do."""
    text = text.partition(BEFORE_UNIT)[0].strip()
    if re.search(r"\*\*\*|[≈?]", text):  # a number that the program could not print
        return False
    return bool(re.fullmatch(_NO_RESULT, text[:LONGEST]))


def read_figure(text: str) -> float | None:
    if (number := parse_number(text)) is not None:
        return number
    text = text.strip().rstrip(".,;").replace("\N{MINUS SIGN}", "-")
    return parse_number(
        re.sub(f"[,{GROUPING}]", "", text) if re.fullmatch(_GROUPED, text) else text
    )


def read_with_unit(text: str) -> tuple[float | None, str]:
    """A figure and its unit. `12.5k` is a plain number, and `1m2.5s` is in seconds."""
    text, _, nearby = text.partition(BEFORE_UNIT)
    if (number := read_figure(text)) is not None or len(text) > LONGEST:
        return number, nearby
    parts = re.fullmatch(rf"(.*\d) ?({WORD})[.,;]?", text.strip())
    if not parts or (number := read_figure(parts[1])) is None:
        return _sum_of_spans(text), "s"
    if parts[2] in _MULTIPLES:
        return number * _MULTIPLES[parts[2]], nearby
    is_hexadecimal = re.fullmatch("(?i)x?[a-f]*", parts[2]) and not kind_and_size(parts[2])
    if re.fullmatch(REMARK, parts[2]) or (is_hexadecimal and parts[2] != "x"):
        return None, ""
    return number, parts[2]


def read_seconds(text: str, bare_unit: str = "") -> float | None:
    """The seconds in a time such as `1.5`, `850us`, `1m2.5s` or `1:02.5`."""
    if clock := re.fullmatch(_CLOCK, text.partition(BEFORE_UNIT)[0].strip().rstrip(".,;")):
        days, hours, minutes, seconds = (float(part or 0) for part in clock.groups())
        return ((days * 24 + hours) * 60 + minutes) * 60 + seconds
    number, unit = read_with_unit(text)
    if number is None or not (unit := unit or bare_unit):
        return number
    size = seconds_in(unit.partition("/")[0])  # as in ns/op
    return None if size is None else parse_number(f"{number * size:.15g}")


def _sum_of_spans(text: str) -> float | None:
    """The seconds of `1h 2m 3.5s`. None for a list of times, such as `1.2 ms 1.3 ms`."""
    spans = re.findall(SPAN, text)
    if not spans or re.sub(SPAN, "", text).strip(" \t.,;"):
        return None
    sizes = [seconds_in(unit) or 1.0 for _, unit in spans]
    last = read_figure(spans[-1][0])
    if last is None or not all(amount.isdecimal() for amount, _ in spans[:-1]):
        return None
    if any(larger <= smaller for larger, smaller in itertools.pairwise(sizes)):
        return None
    amounts = [*(float(amount) for amount, _ in spans[:-1]), last]
    total = sum(amount * size for amount, size in zip(amounts, sizes, strict=True))
    return parse_number(f"{total:.15g}")
