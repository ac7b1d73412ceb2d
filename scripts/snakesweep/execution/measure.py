"""Reading a run's figures from its output or its result file."""

import json
import os
import re
from collections.abc import Callable
from typing import Any

from snakesweep import limits
from snakesweep.execution import correctness, result_file
from snakesweep.execution.spec import Measure
from snakesweep.records.numbers import parse_number

# The literal comes first because `re` finds a literal far faster than it tests `^`.
_TUNE_LINE = rf"#TUNE(?<![^\n]#TUNE)(?!\w)(.{{0,{limits.MATCH_LENGTH - 8}}})"
_PAIR = re.compile(r"(?<!\S)([^\s=]+)\s*=[ \t]*(?![^\s=]+=)(\S*)")
_EXPONENT = re.compile(r"[eEdD][+-]?\d+")

Report = dict[str, Any]


class Reading:
    """The base is the `wall` measure, which reads nothing."""

    def __init__(self, measure: Measure) -> None:
        self.measure = measure
        #: Set by `result` if `correct` was neither true nor false.
        self.complaint = ""

    def reader(self, stream: str) -> Callable[[str], None] | None:
        """What wants to see the text of `stdout` or `stderr`."""
        return None

    def begin(self) -> None:
        """Called before the warm-ups."""

    def prepare(self) -> None:
        """Called just before the launch."""

    def end(self, cut_short: bool) -> None:
        """Called last, however the run ended."""

    def report(self) -> Report | None:
        """The keys and values that the run gave, or None if it gave no report."""
        return {}

    def result(self) -> dict[str, Any]:
        """The `measure` entry of meta.json."""
        report = self.report()
        figures: dict[str, Any] = {"elapsed": None, "score": None, "correct": None}
        metrics: dict[str, float] = {}
        unreadable = {}
        for key, raw in (report or {}).items():
            name, text = key.lower(), str(raw)
            number = parse_number(text)
            if name == "correct":
                figures[name] = self._is_correct("null" if raw is None else text)
            elif name in figures:
                figures[name] = number
                if number is None:
                    unreadable[name] = text[:80]
            elif number is not None and len(metrics) < limits.EXTRA_METRICS:
                metrics[key] = number
        return {
            **figures,
            "source": self.measure["kind"],
            "found": report is not None,
            "unreadable": unreadable,
            "metrics": metrics,
        }

    def _is_correct(self, word: str) -> bool:
        truth = correctness.truth(word)
        if truth is None:
            self.complaint = correctness.complaint(word, self.measure["kind"] == "regex")
        return bool(truth)


def _first_group(match: re.Match[str]) -> str:
    group = min(match.re.groups, 1)
    # A group such as `[\d.]+` must not turn 1.5D+03 into 1.5.
    exponent = _EXPONENT.match(match.string, max(match.end(group), 0))
    return (match[group] or "") + (exponent[0] if exponent else "")


class _LastMatch:
    """The last match of a pattern in a text that arrives in blocks."""

    def __init__(self, pattern: str, read: Callable[[re.Match[str]], str] = _first_group) -> None:
        self._read = read
        self._pattern = re.compile(pattern, re.MULTILINE)
        self._text = ""
        self._start = 0
        self._last: str | None = None

    def feed(self, block: str) -> None:
        self._text += block
        settled = len(self._text) - limits.MATCH_LENGTH
        if settled > limits.MATCH_LENGTH:
            self._search(settled)
            # Some context stays, so that `^` and look-behinds see what came before.
            cut = settled - 256
            self._text, self._start = self._text[cut:], max(self._start, settled) - cut

    def last(self) -> str | None:
        self._search(len(self._text) + 1)
        return self._last

    def _search(self, before: int) -> None:
        last = None
        for match in self._pattern.finditer(self._text, self._start):
            if match.start() >= before:
                break
            last = match
        if last:
            self._last, self._start = self._read(last), last.end()


class _TuneLine(Reading):
    def __init__(self, measure: Measure) -> None:
        super().__init__(measure)
        self._line = _LastMatch(_TUNE_LINE)

    def reader(self, stream: str) -> Callable[[str], None] | None:
        return self._line.feed if self.measure.get("stream", "stderr") in (stream, "both") else None

    def report(self) -> Report | None:
        line = self._line.last()
        if line is None:
            return None
        return {key: text.rstrip(",;") for key, text in _PAIR.findall(line.lstrip(":"))}


class _Patterns(Reading):
    def __init__(self, measure: Measure) -> None:
        super().__init__(measure)
        self._matches = {
            key: _LastMatch(text, correctness.verdict_in if key == "correct" else _first_group)
            for key, text in measure["patterns"].items()
        }

    def reader(self, stream: str) -> Callable[[str], None] | None:
        return self._feed if stream == self.measure["stream"] else None

    def _feed(self, block: str) -> None:
        for match in self._matches.values():
            match.feed(block)

    def report(self) -> Report | None:
        found = {key: match.last() for key, match in self._matches.items()}
        report: Report = {key: text for key, text in found.items() if text is not None}
        if not report and set(found) != {"correct"}:
            return None
        if "correct" in found:
            report.setdefault("correct", "false")
        if "elapsed" in found:  # wall time is no stand-in for a time that was asked for
            report.setdefault("elapsed", "(no match)")
        return report


class _ResultFile(Reading):
    """A file that was there before is moved out of the way, so it cannot pass as a result."""

    def begin(self) -> None:
        result_file.set_aside(self.measure["path"])

    def prepare(self) -> None:
        result_file.discard(self.measure["path"])

    def end(self, cut_short: bool) -> None:
        (result_file.put_back if cut_short else result_file.keep_newest)(self.measure["path"])

    def report(self) -> Report | None:
        path = self.measure["path"]
        if not os.path.isfile(path):
            return None
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            return self._parse(file.read(limits.RESULT_FILE_BYTES))

    def _parse(self, text: str) -> Report | None:
        return {"score": text.strip().partition("\n")[0]} if text.strip() else None


class _JsonFile(_ResultFile):
    def _parse(self, text: str) -> Report | None:
        try:
            report = json.loads(text)
        except (ValueError, RecursionError):
            return None
        return report if isinstance(report, dict) else None


_KINDS: dict[str, type[Reading]] = {
    "wall": Reading,
    "tune-line": _TuneLine,
    "regex": _Patterns,
    "file": _ResultFile,
    "json": _JsonFile,
}


def reading_for(measure: Measure) -> Reading:
    return _KINDS[measure["kind"]](measure)
