"""Reading a run's figures from its output or its result file."""

import json
import os
import re
from collections.abc import Callable
from typing import Any

from snakesweep import limits
from snakesweep.execution.ticket import Measure
from snakesweep.records.numbers import parse_number

# The literal comes first because `re` finds a literal far faster than it tests `^`.
_TUNE_LINE = rf"#TUNE(?<![^\n]#TUNE)(?!\w)(.{{0,{limits.MATCH_LENGTH - 8}}})"
_PAIR = re.compile(r"(?<!\S)([^\s=]+)\s*=[ \t]*(?![^\s=]+=)(\S*)")
_EXPONENT = re.compile(r"[eEdD][+-]?\d+")
_FALSE = ("0", "false", "no", "fail", "failed")
_TRUE = ("true", "yes", "ok", "t", "y", "pass", "passed")

Report = dict[str, Any]


class Reading:
    """The base is the `wall` measure, which reads nothing."""

    def __init__(self, measure: Measure) -> None:
        self.measure = measure

    def reader(self, stream: str) -> Callable[[str], None] | None:
        """What wants to see the text of `stdout` or `stderr`."""
        return None

    def prepare(self) -> None:
        """Called just before the launch."""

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
                figures[name] = number == 1 or text.lower() in _TRUE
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


class _LastMatch:
    """The last match of a pattern in a text that arrives in blocks."""

    def __init__(self, pattern: str) -> None:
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
        group = min(self._pattern.groups, 1)
        for match in self._pattern.finditer(self._text, self._start):
            if match.start() >= before:
                break
            # A group such as `[\d.]+` must not turn 1.5D+03 into 1.5.
            exponent = _EXPONENT.match(self._text, max(match.end(group), 0))
            self._last = (match[group] or "") + (exponent[0] if exponent else "")
            self._start = match.end()


class _TuneLine(Reading):
    def __init__(self, measure: Measure) -> None:
        super().__init__(measure)
        self._line = _LastMatch(_TUNE_LINE)

    def reader(self, stream: str) -> Callable[[str], None] | None:
        return self._line.feed if stream == "stderr" else None

    def report(self) -> Report | None:
        line = self._line.last()
        if line is None:
            return None
        return {key: text.rstrip(",;") for key, text in _PAIR.findall(line.lstrip(":"))}


class _Patterns(Reading):
    def __init__(self, measure: Measure) -> None:
        super().__init__(measure)
        self._matches = {key: _LastMatch(text) for key, text in measure["patterns"].items()}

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
            # `valid=(\d)` matches a wrong answer too, but its group gives it away.
            report["correct"] = (
                found["correct"] is not None and found["correct"].lower() not in _FALSE
            )
        if "elapsed" in found:  # wall time is no stand-in for a time that was asked for
            report.setdefault("elapsed", "(no match)")
        return report


class _ResultFile(Reading):
    """A file that was there before is moved out of the way, so it cannot pass as a result."""

    def prepare(self) -> None:
        path = self.measure["path"]
        if os.path.isfile(path):
            os.replace(path, path + ".stale")

    def report(self) -> Report | None:
        path = self.measure["path"]
        written = os.path.isfile(path)
        if os.path.isfile(path + ".stale"):
            if written:
                os.unlink(path + ".stale")
            else:
                os.replace(path + ".stale", path)
        if not written:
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
