"""From what a text says of an option to the values that a draft gives it."""

import math
import re
from dataclasses import dataclass, field
from decimal import Decimal

from snakesweep.model.numbers import parse_number
from snakesweep.settings.drafts.option import Option, Range
from snakesweep.settings.drafts.tuning import why_no_tuning
from snakesweep.settings.template import BUILT_IN, PER_INSTANCE

#: A range is huge if it has over this many values. It is narrowed to this factor about the default.
_HUGE, _NARROWED = 1000, 10
#: A number with no range gets this factor about its default.
_GUESSED = 4
_IS_GUESS = "the help gives no range, so this one is a guess about the default"
#: A whole number whose default is 1 is a switch, unless its help has one of these.
_AMOUNT = re.compile(r"(?i)number of|threads|jobs|multipl|factor|size|count|level|depth")
#: A default of this size stands for no limit.
_UNLIMITED = 2**31 - 1
#: Up to this share of the numbers are left out for lack of a default, to keep a baseline.
_FEW_UNKNOWN = 0.1
#: A range that starts between these becomes a list of so many values.
_TINIEST, _WITH_EXPONENT, _LISTED = 1e-16, 1e-4, 7
#: A default with a prefix for its size, such as 64M.
_SIZE = re.compile(r"([1-9]\d*)([kKMG](?:iB)?)")
_TAKEN = (*BUILT_IN, *PER_INSTANCE, "args", "port")


@dataclass
class Entry:
    """A parameter of the draft, or else a comment."""

    option: Option
    name: str
    #: The texts of a flag or a choice; or the ends of a range.
    texts: tuple[str, ...] = ()
    ends: tuple[float, float] | None = None
    is_flag: bool = False
    is_whole: bool = True
    is_log: bool = False
    notes: list[str] = field(default_factory=list)
    #: Why it is a comment.
    left_out: str = ""

    def text_of(self, number: float) -> str:
        return str(round(number)) if self.is_whole else f"{number:.6g}"


def entries_of(options: list[Option]) -> list[Entry]:
    """Each has a valid name, and no two have the same."""
    entries, taken = [], set(_TAKEN)
    for option in options:
        name = re.sub(r"[^\w.-]", "_", option.name or option.word.lstrip("-"))
        while name in taken or not re.match(r"[^\W\d]", name):
            name = f"opt_{name}"
        entry = Entry(option, name, left_out=option.left_out or why_no_tuning(option))
        entry.left_out = entry.left_out or _give_values(entry)
        if not entry.left_out:
            taken.add(name)
        entries.append(entry)
    ranges = [entry for entry in entries if entry.ends and not entry.left_out]
    unknown = [entry for entry in ranges if parse_number(entry.option.default or "") is None]
    for entry in unknown if len(unknown) <= _FEW_UNKNOWN * len(ranges) else ():
        entry.left_out = "its default is not given, and the baseline needs one"
    return entries


def _give_values(entry: Entry) -> str:
    """Returns the reason if it can have none."""
    option = entry.option
    if option.flag or option.choices:
        entry.texts, entry.is_flag = option.flag or option.choices, bool(option.flag)
        if not option.is_chosen and option.default in (None, "None"):  # then it is no argument
            others = (text for text in entry.texts if text != "None")
            entry.texts, entry.is_flag, option.default = ("", *others), False, ""
            option.style = option.style or "{value}"
        return "" if entry.is_flag or entry.texts[1:] else "it has only one value"
    default, stated = parse_number(option.default or ""), option.range or Range()
    if not option.range and (size := _SIZE.fullmatch(option.default or "")):
        factors = (_GUESSED**power for power in (-1, -0.5, 0, 0.5, 1))
        amounts = sorted({math.ceil(int(size[1]) * factor) for factor in factors})
        entry.texts = tuple(f"{amount}{size[2]}" for amount in amounts)
        entry.notes.append(_IS_GUESS)
        return ""
    if default is None and not option.range:
        return "its values are not given"
    if option.is_whole is None:
        numbers = [end for end in stated[:2] if math.isfinite(end)] + [default or 0.0]
        is_written_whole = "." not in (option.default or "")
        entry.is_whole = is_written_whole and all(float(one).is_integer() for one in numbers)
    else:
        entry.is_whole = option.is_whole
    entry.is_log = option.is_log
    low, high = stated[:2]
    if not option.is_chosen and high - low > _HUGE * (1 if entry.is_whole else 1e3):
        if not (narrowed := _narrowed(entry, default, stated)):
            return "its range is huge or unknown, and no default says where to look"
        low, high = narrowed
    inward = (high - low) / 1000
    if entry.is_whole:  # (1..8) is a range in brackets, and no open interval
        inward = 0 if all(stated.is_open) else 1
    low += inward if stated.is_open[0] and low == stated.low else 0
    high -= inward if stated.is_open[1] and high == stated.high else 0
    entry.ends = (math.ceil(low), math.floor(high)) if entry.is_whole else (low, high)
    entry.is_log = entry.is_log and entry.ends[0] > 0
    if entry.ends[0] >= entry.ends[1]:
        return "it has only one value"
    if entry.is_log and not option.is_chosen and _TINIEST < entry.ends[0] < _WITH_EXPONENT:
        _list_in_decimals(entry, *entry.ends)
    return ""


def _list_in_decimals(entry: Entry, low: float, high: float) -> None:
    """A range would give texts such as 2e-05, which some programs refuse."""

    def written(number: float) -> str:
        return f"{Decimal(f'{number:.3g}'):f}"

    steps = (low * (high / low) ** (step / (_LISTED - 1)) for step in range(_LISTED))
    entry.texts, entry.ends, entry.is_log = tuple(map(written, steps)), None, False
    if (default := parse_number(entry.option.default or "")) is not None:
        entry.option.default = f"{Decimal(repr(default)):f}"


def _narrowed(entry: Entry, default: float | None, stated: Range) -> tuple[float, float] | None:
    is_guess = entry.option.range is None or (stated.low == 0 and math.isinf(stated.high))
    is_guess = is_guess and not stated.is_open[0]
    if is_guess:
        entry.notes.append(_IS_GUESS)
    else:
        entry.notes.append(f"narrowed from {stated.low:g} to {stated.high:g}")
    if default is None and stated.low > 0:
        entry.is_log = True
        return stated.low, min(stated.low * _HUGE, stated.high)
    if default is None or abs(default) >= _UNLIMITED:
        return None
    if default <= 0:
        return max(stated.low, default), _NARROWED if entry.is_whole and not is_guess else 1
    if is_guess and default == 1 and entry.is_whole and not _AMOUNT.search(entry.option.help):
        return 0, 1
    factor, entry.is_log = _GUESSED if is_guess else _NARROWED, True
    highest = 1 if is_guess and 0.01 <= default < 1 else stated.high  # it is likely a share
    return max(stated.low, default / factor), min(highest, default * factor)
