"""A space as YAML, drafted from a program's options."""

import json
import math
import re
from collections import Counter

from snakesweep import limits
from snakesweep.errors import SweepError
from snakesweep.model.numbers import parse_number
from snakesweep.settings.help_text import Option

#: A range is huge if it has over this many values. It is narrowed to this factor about the default.
_HUGE, _FACTOR = 1000, 10
#: Templates and columns have these names already.
_TAKEN = (
    "id",
    "rep",
    "run_dir",
    "build_dir",
    "omp",
    "ranks",
    "bin",
    "args",
    "seed",
    "port",
    "instance",
    "instance_name",
)
_HEADING = """\
# A draft: delete the options that you do not want to tune, and name this file as 'space'.
# Options can change a program's answer, and not only its speed. Set 'check' to catch that.
# Use search: adaptive, as a grid of all these would be far too large.
"""


def draft(options: list[Option]) -> str:
    """Raises SweepError if no option can be used, or too many."""
    entries = [(option, *_values(option)) for option in options]
    usable = [option for option, values, _ in entries if values]
    if not usable:
        found = (
            f"It names {len(options):,} options, but gives the values of none"
            if options
            else "It names no option"
        )
        raise SweepError(
            f"this text has no option that can be tuned. {found}. Try the program's longer help, "
            "or write 'space' by hand."
        )
    if len(usable) > limits.PARAMETERS:
        raise SweepError(
            f"this text has {len(usable):,} options, and a space takes {limits.PARAMETERS:,}. "
            "Pick some, as in: CMD --help | grep PATTERN | snakesweep space -"
        )
    names = _names(usable)
    styles = {o.word: _style(o, names[o.word]) for o in usable if not o.flag}
    usual = Counter(styles.values()).most_common(1)[0][0] if styles else "--{name} {value}"
    usual = usual if "{name}" in usual else "--{name} {value}"
    lines, left_out = [f"style: {_quoted(usual)}", "space:"], []
    for option, values, note in entries:
        said = _comment(" ".join(filter(None, [option.help, note and f"({note})"])))
        if not values:
            left_out.append(f"  # {_comment(option.word)}: {said or 'no help'}")
            continue
        style = styles.get(option.word, usual)
        values += f", style: {_quoted(style)}" * (style != usual)
        lines.append(f"  {_quoted(names[option.word])}: {{{values}}}" + f"  # {said}" * bool(said))
    if left_out:
        lines += ["", "  # Left out. To tune one of these, give its values yourself.", *left_out]
    return _HEADING + "\n".join(lines) + "\n"


def _values(option: Option) -> tuple[str, str]:
    """The inside of its mapping, or nothing; and a note on it."""
    default = option.default
    if not option.is_usable:
        return "", "its values are not given"
    if option.joint == "=" and default is None:  # its program states all others, and has a baseline
        return "", "its default is not given"
    if option.flag or option.choices:
        listed = ", ".join(map(_quoted, option.flag or option.choices))
        is_known = default is not None and (option.flag or default in option.choices)
        return f"{'flag' if option.flag else 'choice'}: [{listed}]" + (
            f", default: {_quoted(default or '')}" if is_known else ""
        ), "" if is_known else "no default is given"
    assert option.ends
    number, (low, high), note = parse_number(default or ""), option.ends, ""
    is_huge = math.isinf(high - low) or high - low > _HUGE * (1 if option.is_whole else 1e3)
    if is_huge:
        if number is None or number <= 0:
            return (
                "",
                f"its range, {low:g} to {high:g}, is huge, and no default above 0 says "
                "where to look",
            )
        note = f"narrowed from {low:g} to {high:g}"
        low, high = max(low, number / _FACTOR), min(high, number * _FACTOR)
    inward = 1 if option.is_whole else (high - low) / 1000
    low, high = (
        end + side * inward * (is_open and end in option.ends)
        for end, side, is_open in zip((low, high), (1, -1), option.open_ends, strict=True)
    )
    if option.is_whole:
        low, high = math.ceil(low), math.floor(high)
    if low >= high:
        return "", "it has only one value"
    ends = f"{_shown(low, option)}, {_shown(high, option)}"
    values = f"{'int' if option.is_whole else 'float'}: [{ends}]" + ", log: true" * is_huge
    if number is None:
        return values, note or "no default is given"
    return f"{values}, default: {_shown(number, option)}", note


def _shown(number: float, option: Option) -> str:
    return str(int(number)) if option.is_whole else f"{number:.6g}"


def _names(options: list[Option]) -> dict[str, str]:
    """By word. Each is a valid name, and no two are the same."""
    names: dict[str, str] = {}
    taken = set(_TAKEN)
    for option in options:
        name = re.sub(r"[^\w.-]", "_", option.word.removeprefix("--param=").lstrip("-"))
        while name in taken or not re.match(r"[^\W\d]", name):
            name = f"opt_{name}"
        taken.add(name)
        names[option.word] = name
    return names


def _style(option: Option, name: str) -> str:
    word = option.word.removesuffix(name) + "{name}" if option.word.endswith(name) else option.word
    return f"{word}{option.joint}{{value}}"


def _quoted(text: str) -> str:
    """Settings are read as typed, so only YAML's own signs need quotes."""
    is_plain = re.fullmatch(r"-{0,2}\w[\w.+=-]*", text) and text.lower() not in ("null", "none")
    return text if is_plain else json.dumps(text)


def _comment(text: str) -> str:
    return "".join(char if char.isprintable() else " " for char in text)[:300].strip()
