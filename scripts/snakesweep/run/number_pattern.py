"""A user's pattern for a figure, whose group may be narrower than what the program prints."""

import re

from snakesweep.model.units import kind_and_size, seconds_in
from snakesweep.run.figures import (
    BEFORE_UNIT,
    GROUPING,
    LONGEST,
    REMARK,
    SPAN,
    TIME_UNIT,
    WORD,
    read_seconds,
)
from snakesweep.run.patterns import CONTEXT

_SIGN = r"(?<![\w.)+-])[-+\N{MINUS SIGN}]"
#: The parts of a number that lie before and after what the group took.
_HEAD = rf"(?:{_SIGN})?(?:\d(?:\d|(?:[.,:hm{GROUPING}]|[eEdD][-+]?)(?=\d))*|(?<![\w.])\.)?\d\Z"
_TAIL = rf"(?:\d|[.,:{GROUPING}]\d|[eEdD][-+]?\d|(?<=\b0)x[\da-fA-F]+)*"
_MULTIPLE = r"(?:[kKMG]\b(?!/))?"
_NOT_FINITE = r"(?<!\w)[-+]?(?i:nan|inf|infinity)(?!\w)"
_NO_VALUE = r"\*{3,}|(?i:none|null|n/a)(?!\w)"
_TOKEN = r"(?s)\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\(\?P<\w+>|\(\??|\)"
#: A word after the figure, or after its margin of error.
_FOLLOWING = rf"(?:[ \t]*±[ \t]*[\d.]+)?([ \t]*)({WORD})(?![\w/=:-])"
#: A unit in a label, as in `lat (usec):`, `Time in ms:` and `latency_ms=`.
_LABEL = rf"(?<!\w)[(\[] *({WORD}) *[)\]] *[:=]?|\bin ({WORD}) *[:=]|_([num]s)\b *[:=]"
#: What may lie between that and its figure: `min=1, avg=`, also on lines that start with a bar.
_STATISTICS = r"(?:(?:\n *\|)? *+[\w.%]++=\[? *+(?:[\d.]++\w?\]?,)?+)*+ *"
#: The lines on which wrk and iperf3 write MB and MBytes for MiB.
_COUNTS_IN_1024 = r"Transfer/sec:| +\d+ requests in |\[ *\w+\].* sec "


class NumberPattern:
    """`pattern` also matches where a sign, an exponent or `nan` would have made the user's miss a
    line, as an earlier line would then pass for the last.
    """

    def __init__(self, pattern: str, is_time: bool) -> None:
        self._is_time = is_time
        before, opening, group, after = _split_at_group(pattern)
        # Where the pattern spells out what borders the number, it is cut there on purpose.
        lead = re.sub(r"(\\s|[ ])[*?]$", "", before)
        self._open_left = bool(re.search(r"(^|(?<![-,\\])[*+?}.]|\\[bDW])$", lead))
        self._open_right = not re.match(r"\\?[,:_']|\\\.|\[[,.:;]+\]", after)
        self._takes_any_word = after != r"\b" and not is_time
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
        """The whole figure of a match, and any unit that stands after it or in its label."""
        group = min(match.re.groups, 1)
        text, (start, end) = match.string, match.span(group)
        if not any(map(str.isdigit, match[group] or "")):
            return match[group] or ""
        left = max(start - LONGEST, 0)
        if self._open_left and (head := re.compile(_HEAD).search(text, left, start + 1)):
            start = head.start()
        if self._is_time or (self._open_right and text[end - 1] in "0123456789."):
            is_last = end == match.end()
            end = _past(_TAIL + _MULTIPLE if is_last else _TAIL, text, end)
        end = self._past_further_spans(text, start, end)
        before = text[max(start - CONTEXT, 0) : start]
        unit = self._unit_after(text, end) or self._unit_in_label(before, start - match.start())
        figure = text[start:end] + BEFORE_UNIT + unit
        if re.match(_COUNTS_IN_1024, before.rpartition("\n")[2]):
            return re.sub("([KMGT])B", r"\1iB", figure)
        return figure

    def _past_further_spans(self, text: str, start: int, end: int) -> int:
        """The end of a time in several parts, such as `1m2.5s`; else `end`."""
        gap = r"[ \t]?" if self._is_time else ""
        longer = _past(rf"(?:{gap}{TIME_UNIT})?(?:{gap}{SPAN})*", text, end)
        time = text[start:longer]
        has_parts = len(re.findall(SPAN, time)) > 1
        return longer if has_parts and read_seconds(time) is not None else end

    def _unit_after(self, text: str, end: int) -> str:
        if not (found := re.compile(_FOLLOWING).match(text, end)):
            return ""
        gap, word = found.groups()
        if self._is_time:
            return word if _is_time_unit(word) else ""
        ends_phrase = not re.compile(r" [\w=]").match(text, found.end())
        if len(gap) > 1:  # in a column of its own
            return word if "/" in word and kind_and_size(word) and ends_phrase else ""
        if word != "it" and kind_and_size(word):
            return word
        is_unit = not gap or "/" in word or ends_phrase
        return word if self._takes_any_word and is_unit and not re.fullmatch(REMARK, word) else ""

    def _unit_in_label(self, before: str, matched: int) -> str:
        """The last `matched` characters before the figure are part of the match."""
        for label in reversed(list(re.finditer(_LABEL, before))):
            unit, between = label[label.lastindex or 0], before[label.end() :]
            is_heading = between.startswith("\n") and len(between) < matched
            if is_heading or re.fullmatch(_STATISTICS, between):
                is_unit = _is_time_unit(unit) if self._is_time else kind_and_size(unit)
                return unit if is_unit else ""
        return ""


def _is_time_unit(word: str) -> bool:
    return word != "M" and seconds_in(word.partition("/")[0]) is not None


def _past(pattern: str, text: str, start: int) -> int:
    match = re.compile(pattern).match(text, start, start + LONGEST)
    return match.end() if match else start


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
