"""SMAC's .pcs files, in the older form and in the newer."""

import re

from snakesweep.errors import SweepError
from snakesweep.model.numbers import parse_number
from snakesweep.settings.drafts.option import Listing, Option, Range

_NAME = r"[\w@:.+-]+"
_PARAMETER = re.compile(
    rf"(?i)({_NAME})\s*(real|integer|categorical|ordinal)?\s*"
    r"(?:\{([^{}]*)\}|\[([^\[\],]+),([^\[\],]+)\])\s*\[([^\[\]]+)\]\s*(log|i?l?|li)"
)
_TEST = re.compile(rf"(?i)\s*({_NAME})\s*(?:in\s*\{{([^{{}}]*)\}}|(==?|!=|<|>)\s*(\S+))\s*")


def read_pcs(text: str) -> Listing | None:
    """None if the text is no such file. A line of one that cannot be read raises SweepError."""
    stripped = (line.partition("#")[0].strip() for line in text.splitlines())
    lines = {number: line for number, line in enumerate(stripped, start=1) if line}
    found = {number: _PARAMETER.fullmatch(line) for number, line in lines.items()}
    options = {one[1]: _option(one, number) for number, one in found.items() if one}
    others = [
        line for n, line in lines.items() if not found[n] and not re.search(r"\||^\{|:$", line)
    ]
    if len(options) <= len(others):
        return None
    listing = Listing(list(options.values()))
    for number, line in lines.items():
        if found[number] or line.endswith(":"):
            continue
        child, bar, condition = (part.strip() for part in line.partition("|"))
        if line.startswith("{") and line.endswith("}"):
            forbidden = re.sub(r",(?![^{]*\})", " && ", line[1:-1])
            listing.constraints.append(f"not ({_expression(forbidden, options, number)})")
        elif bar and child in options:
            parts = [options[child].when, _expression(condition, options, number)]
            options[child].when = " and ".join(f"({p})" for p in parts) if parts[0] else parts[1]
        else:
            raise _unreadable(number, line)
    return listing


def _option(found: re.Match[str], number: int) -> Option:
    word, kind, choices, low, high, default, marks = found.groups("")
    option = Option(word, style=f"-{word.lstrip('-')} {{value}}", default=default.strip())
    option.name, option.is_chosen = re.sub(r"[^\w.-]", "_", word.lstrip("-")), True
    option.name = option.name if re.match(r"[^\W\d]", option.name) else f"opt_{option.name}"
    if choices:
        option.choices = tuple(choice.strip() for choice in choices.split(","))
        return option
    ends = [parse_number(text.strip()) for text in (low, high)]
    if ends[0] is None or ends[1] is None:
        raise _unreadable(number, found[0])
    option.range, option.is_log = Range(ends[0], ends[1]), "l" in marks.lower()
    option.is_whole = kind.lower() == "integer" or "i" in marks.lower()
    return option


def _expression(text: str, options: dict[str, Option], number: int) -> str:
    words = []
    for part in re.split(r"(&&|\|\|)", text):
        if part in ("&&", "||"):
            words.append("and" if part == "&&" else "or")
        elif (test := _TEST.fullmatch(part)) and test[1] in options:
            words.append(_comparison(options[test[1]], *test.groups("")[1:]))
        else:
            raise _unreadable(number, text)
    return " ".join(words)


def _comparison(option: Option, listed: str, sign: str, value: str) -> str:
    values = [one.strip() for one in listed.split(",")] if listed else [value]
    if sign in ("<", ">") and value in option.choices:  # an ordinal's order is that of its list
        place = option.choices.index(value)
        sign, values = (
            "",
            list(option.choices[:place] if sign == "<" else option.choices[place + 1 :]),
        )
    texts = [repr(one) if option.choices else one for one in values]
    if sign:
        return f"{option.name} {'==' if sign == '=' else sign} {texts[0]}"
    return f"{option.name} in [{', '.join(texts)}]"


def _unreadable(number: int, text: str) -> SweepError:
    return SweepError(
        f"line {number} of this .pcs file cannot be read: {text[:200]}. Write a parameter like "
        "`a real [0, 1] [0.5]`, a condition like `a | b in {x, y}`, or a forbidden pair like "
        "`{b=x, c=2}`, each with parameters that the file defines."
    )
