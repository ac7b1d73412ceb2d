"""Reading a figure whole: with its sign, separators and exponent, and a time with its unit."""

import re

from snakesweep.records.numbers import parse_number
from snakesweep.records.units import TIMES, kind_and_size, seconds_in

# These are compiled when first needed: most programs print plain numbers.
UNIT = rf"(?i:{'|'.join(TIMES)})(?![^\W\d])"
_SPAN = rf"(\d[\d.,]*(?:[eE][-+]?\d+)?|\.\d+)[ \t]*({UNIT})"
_CLOCK = r"(?:(?:(\d{1,9})-)?(\d{1,9}):)?(\d{1,9}):([0-5]?\d(?:\.\d*)?)"
#: One comma and no point could be a decimal comma, so `1,234` is not among these.
_GROUPED = r"[-+]?[1-9]\d{0,2}(?:(?:,\d{3})+\.\d+|(?:,\d{3}){2,}|(?:[_']\d{3})+(?:\.\d+)?)"
_REST = r"(?:\d|[.,:_']\d|[eEdD][-+]?\d|(?<=\b0)x[\da-fA-F]+)*"
_SIGN = r"(?<![\w.)+-])[-+\N{MINUS SIGN}]"
_START = rf"(?:{_SIGN})?(?:\d(?:\d|[.,:_'](?=\d)|[eEdD][-+]?(?=\d)|[hm](?=\d))*|(?<![\w.])\.)?\d\Z"
_NOT_FINITE = r"(?<!\w)[-+]?(?i:nan|inf|infinity)(?!\w)"
_NO_VALUE = r"\*{3,}|(?i:none|null|n/a)(?!\w)"
_TOKEN = r"(?s)\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\(\?P<\w+>|\(\??|\)"
_CONTEXT = 64
#: A unit, or any word that ends its phrase; and the words among those that are plainly no units.
_FOLLOWING = r"[ \t]?((?:[^\W\d_]|[%/])(?:[^\W\d_]|/(?=\w)){0,19})(?![\w/=:-])"
_REMARKS = (
    r"(?i)(sub|in|un|non)?(optimal|feasible|sat\w*|valid|solved|known|converged)|ok|done|found|"
    r"best|new|time\w*|pass\w*|fail\w*"
)
#: Between a figure and the word that followed it.
_BEFORE_UNIT = "\0"
_MULTIPLES = {"k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9}


def read_figure(text: str) -> float | None:
    if (number := parse_number(text)) is not None:
        return number
    text = text.strip().rstrip(".,;").replace("\N{MINUS SIGN}", "-")
    return parse_number(re.sub("[,_']", "", text) if re.fullmatch(_GROUPED, text) else text)


def read_seconds(text: str) -> float | None:
    """A time such as `1.5`, `850us`, `1m2.5s` or `1:02.5`."""
    if (number := read_figure(text)) is not None:
        return number
    text = text.strip().rstrip(".,;")
    if clock := re.fullmatch(_CLOCK, text):
        days, hours, minutes, seconds = (float(part or 0) for part in clock.groups())
        return ((days * 24 + hours) * 60 + minutes) * 60 + seconds
    if not text or len(text) > _CONTEXT or re.sub(_SPAN, "", text).strip():
        return None
    total = 0.0
    for amount, unit in re.findall(_SPAN, text):
        if (number := read_figure(amount)) is None:
            return None
        total += number * (seconds_in(unit) or 1.0)
    return parse_number(f"{total:.15g}")


def read_with_unit(text: str) -> tuple[float | None, str]:
    """A score or a metric. `12.5k` is a plain number, and `1m2.5s` is in seconds."""
    text, _, unit = text.partition(_BEFORE_UNIT)
    if (number := read_figure(text)) is not None or len(text) > _CONTEXT:
        return number, unit
    parts = re.fullmatch(r"(.*\d) ?([^\d\s.,;]+)[.,;]?", text.strip())
    if parts and kind_and_size(parts[2]) and (number := read_figure(parts[1])) is not None:
        return (
            (number * _MULTIPLES[parts[2]], unit) if parts[2] in _MULTIPLES else (number, parts[2])
        )
    return (read_seconds(text), "s") if len(re.findall(_SPAN, text)) > 1 else (None, "")


class NumberPattern:
    """A user's pattern for a figure, whose group may be narrower than what the program prints.

    `pattern` also matches where a sign, an exponent or `nan` would have made the user's miss a
    line, as an earlier line would then pass for the last.
    """

    def __init__(self, pattern: str, is_time: bool) -> None:
        self._is_time = is_time
        before, opening, group, after = _split_at_group(pattern)
        # Where the pattern spells out what borders the number, it is cut there on purpose.
        lead = re.sub(r"(\\s|[ ])[*?]$", "", before)
        self._open_left = bool(re.search(r"(^|(?<![-,\\])[*+?}.]|\\[bDW])$", lead))
        self._open_right = not re.match(r"\\?[,:_']|\\\.|\[[,.:;]+\]", after)
        self._takes_any_word = after != r"\b"
        self.pattern = pattern
        if opening:
            has_label = re.search(r"(?<!\\)[^\W\d]{2}", before)
            others = _NOT_FINITE + (f"|{_NO_VALUE}" if has_label else "")
            rest = r"(?:[.,]\d+){0,6}?(?:[eEdD][-+]?\d+)??" if self._open_right else ""
            wide = f"{before}{opening}(?:{_SIGN})??(?:{group}){rest}|{others}){after}"
            try:
                re.compile(wide, re.MULTILINE)
            except re.error:  # as in a look-behind, whose width is fixed
                return
            self.pattern = wide

    def read(self, match: re.Match[str]) -> str:
        group = min(match.re.groups, 1)
        text, (start, end) = match.string, match.span(group)
        if not any(map(str.isdigit, match[group] or "")):
            return match[group] or ""
        left = max(start - _CONTEXT, 0)
        if self._open_left and (head := re.compile(_START).search(text, left, start + 1)):
            start = head.start()
        rest = _REST if self._open_right and text[end - 1] in "0123456789." else ""
        if self._is_time:
            rest = _REST + rf"(?:[ \t]*{UNIT}(?:[ \t]?{_SPAN})*)?"
        elif re.compile(rf"{UNIT}\d").match(text, end):
            rest = rf"{UNIT}(?:{_SPAN})*"
        elif rest and end == match.end():
            rest += r"(?:[kKMG]\b(?!/))?"  # 1.5k is not 1.5
        tail = re.compile(rest).match(text, end, end + _CONTEXT)
        end = tail.end() if tail else end
        return text[start:end] + ("" if self._is_time else self._unit_at(text, end))

    def _unit_at(self, text: str, end: int) -> str:
        if not (word := re.compile(_FOLLOWING).match(text, end)):
            return ""
        is_last = (
            word[0] == word[1] or "/" in word[1] or not re.compile(r" \w").match(text, word.end())
        )
        is_other = self._takes_any_word and is_last and not re.fullmatch(_REMARKS, word[1])
        is_known = word[1] != "it" and kind_and_size(word[1])
        return _BEFORE_UNIT + word[1] if is_known or is_other else ""


def _split_at_group(pattern: str) -> tuple[str, str, str, str]:
    """What comes before the first group, its opening, its content, and what follows it."""
    opening, depth = None, 0
    for token in re.finditer(_TOKEN, pattern):
        if not opening:
            opening = token if token[0] == "(" or token[0].startswith("(?P<") else None
        elif token[0] == ")" and not depth:
            inside = pattern[opening.end() : token.start()]
            return pattern[: opening.start()], opening[0], inside, pattern[token.end() :]
        else:
            depth += token[0].startswith("(") - (token[0] == ")")
    return "", "", pattern, ""
