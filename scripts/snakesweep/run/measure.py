"""Reading a run's figures from its output or its result file.

A new kind of `measure` is a subclass of `Reading` with an entry in `_KINDS`. The settings read its
options.
"""

import contextlib
import os
import re
from collections.abc import Callable
from typing import Any

from snakesweep import limits
from snakesweep.model.numbers import WHOLE_REPORT
from snakesweep.model.units import seconds_in
from snakesweep.run import correctness, result_file
from snakesweep.run.capture import without_escapes
from snakesweep.run.figures import (
    BEFORE_UNIT,
    REMARK,
    WORD,
    read_seconds,
    read_with_unit,
    says_no_result,
    with_plain_exponents,
)
from snakesweep.run.number_pattern import NumberPattern
from snakesweep.run.patterns import BoundedMatch, LastMatch
from snakesweep.run.spec import Measure

# The literal comes first because `re` finds a literal far faster than it tests `^`. A report has
# a key: anywhere if it starts its line, and else at once. It ends where the next one starts.
_TUNE_LINE = (
    r"#TUNE(?:(?<![^\n]#TUNE)(?!\w)(?=[^\n#]{0,999}?\w[ \t]*=)|(?=[: \t]+[\w./-]{1,99}[ \t]*=))"
    r"([^\n#]*+(?:#(?!TUNE)[^\n#]*+)*+)"
)
_PAIR = re.compile(r"(?<!\S)([^\s=]+)\s*=[ \t]*(?![^\s=]+=)(\S*)(?: ([^\s=\d]+)(?!\S|\s*=))?")
_REMEDY = "give 'measure' one number, such as 1234.5 or 1.2 ms"

Report = dict[str, Any]


class Reading:
    """The base is the `wall` measure, which reads nothing."""

    def __init__(self, measure: Measure) -> None:
        self.measure = measure
        #: Set by `result` if there is something to tell about the report, or about its absence.
        self.complaint = ""
        #: By the name of a figure that is there, why we could not read it.
        self._unread: dict[str, str] = {}

    def reader(self, stream: str) -> Callable[[str], None] | None:
        """The function to feed with the text of `stdout` or `stderr`, if this kind reads it."""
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

    def advice(self) -> str:
        """For runs that gave no report: what was looked for, and what to check."""
        return f"no result in {self.measure.get('path')}. Check the path in 'measure'"

    def result(self) -> dict[str, Any]:
        """The `measure` entry of meta.json."""
        report = self.report()
        given = dict(report or {})
        bare_unit = self._take_unit(given)
        figures: dict[str, Any] = {"elapsed": None, "score": None, "correct": None}
        metrics: dict[str, float] = {}
        unreadable, units = {}, {}
        for key, raw in given.items():
            name = key.lower() if key.lower() in figures else key
            text, unit = "null" if raw is None else str(raw), None
            if name == "correct":
                figures[name] = self._is_correct(text)
                continue
            if name == "elapsed":
                number = read_seconds(text, bare_unit)
            elif name == "score" or len(metrics) < limits.EXTRA_METRICS:
                number, unit = read_with_unit(text)
            else:
                continue
            if number is None:
                shown = text[:80].replace(BEFORE_UNIT, " ").strip()
                if name in figures:
                    unreadable[name] = shown
                has_room = name in figures or len(self._unread) < limits.EXTRA_METRICS
                if has_room and not says_no_result(text):
                    self._unread[name] = f"cannot read {name}={shown}; {_REMEDY}"
                continue
            if name in figures:
                figures[name] = number
            else:
                metrics[name] = number
            if unit is not None:
                is_the_time = name == "score" and "elapsed" not in given
                units[name] = unit or (bare_unit if is_the_time else "")
        return {
            **figures,
            "source": self.measure["kind"],
            "found": report is not None,
            "unreadable": unreadable,
            "unread": self._unread,
            "metrics": metrics,
            "units": units,
        }

    def _take_unit(self, report: Report) -> str:
        """The unit of a bare time. A JSON file may hold it."""
        if isinstance(report.get("unit"), str) and "unit" in self.measure.get("keys_at", ()):
            return str(report.pop("unit"))
        return self.measure.get("unit", "")

    def _is_correct(self, word: str) -> bool:
        truth = correctness.truth(word)
        if truth is None:
            self.complaint = correctness.complaint(word, self.measure["kind"] == "regex")
        return bool(truth)


class _TuneLine(Reading):
    def __init__(self, measure: Measure) -> None:
        super().__init__(measure)
        self._line = LastMatch(_TUNE_LINE, lambda match: match[1][: limits.MATCH_LENGTH])

    def reader(self, stream: str) -> Callable[[str], None] | None:
        return self._line.feed if self.measure.get("stream", "stderr") in (stream, "both") else None

    def advice(self) -> str:
        return (
            "no '#TUNE score=...' line on stderr. For an unmodified program try measure: wall "
            r"with objective: min-elapsed, or measure: {kind: regex, score: 'best: (\S+)'}"
        )

    def report(self) -> Report | None:
        line = self._line.last()
        if line is None:
            return None
        report = {}
        for key, text, word in _PAIR.findall(with_plain_exponents(line).lstrip(":")):
            report[key], word = text.rstrip(",;"), word.rstrip(",;")
            if key.lower() == "elapsed":
                is_unit = bool(seconds_in(word))
            else:
                is_unit = bool(re.fullmatch(WORD, word)) and not re.fullmatch(REMARK, word)
            if is_unit and key.lower() != "correct" and report[key] == text:
                report[key] += BEFORE_UNIT + word
        return report


class _Patterns(Reading):
    def __init__(self, measure: Measure) -> None:
        super().__init__(measure)
        self._matches = {}
        for key, text in measure["patterns"].items():
            if key == "correct":
                self._matches[key] = BoundedMatch(text, correctness.verdict_in)
            else:
                number = NumberPattern(text, is_time=key == "elapsed")
                self._matches[key] = BoundedMatch(number.pattern, number.read)

    def reader(self, stream: str) -> Callable[[str], None] | None:
        return self._feed if stream == self.measure["stream"] else None

    def advice(self) -> str:
        return "nothing that the patterns match. Check them, and the stream, in 'measure'"

    def _feed(self, block: str) -> None:
        plain = with_plain_exponents(block)
        for key, match in self._matches.items():
            match.feed(block if key == "correct" else plain)

    def report(self) -> Report | None:
        found = {key: match.last() for key, match in self._matches.items()}
        for key in (key for key, match in self._matches.items() if match.gave_up):
            self.complaint = (
                f"the {key} pattern '{self.measure['patterns'][key]}' was stopped after "
                f"{limits.MATCH_SECONDS:g} s of matching; start it with fixed text, not with .*, "
                "and put no repeat inside another"
            )
            self._unread[WHOLE_REPORT if key in result_file.FIGURES else key] = self.complaint
            if key in result_file.FIGURES:
                return None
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
        if cut_short:
            result_file.put_back(self.measure["path"])
        else:
            result_file.keep_newest(self.measure["path"])

    def report(self) -> Report | None:
        path = self.measure["path"]
        if not os.path.isfile(path):
            return None
        return self._read(path)

    def _read(self, path: str) -> Report | None:
        text = with_plain_exponents(_text_of(path, limits.MATCH_LENGTH)).strip()
        return {"score": text.partition("\n")[0]} if text else None


class _JsonFile(_ResultFile):
    def _read(self, path: str) -> Report | None:
        size = os.path.getsize(path)
        try:
            if size > limits.RESULT_FILE_BYTES:
                raise result_file.Unreadable(
                    f"the result file is over {limits.RESULT_FILE_BYTES // limits.MIB} MiB; "
                    "write the figures alone"
                )
            return result_file.read_report(_text_of(path, size), self.measure.get("keys_at", {}))
        except result_file.NoReport as cause:
            self.complaint = str(cause)
            if isinstance(cause, result_file.Unreadable):
                self._unread[WHOLE_REPORT] = self.complaint
            return None

    def end(self, cut_short: bool) -> None:
        super().end(cut_short)
        # The next run would inherit the peak memory that reading a large file has left us with.
        with contextlib.suppress(OSError), open("/proc/self/clear_refs", "w") as peak:
            peak.write("5")


def _text_of(path: str, characters: int) -> str:
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        return without_escapes(file.read(characters))


_KINDS: dict[str, type[Reading]] = {
    "wall": Reading,
    "tune-line": _TuneLine,
    "regex": _Patterns,
    "file": _ResultFile,
    "json": _JsonFile,
}


def reading_for(measure: Measure) -> Reading:
    return _KINDS[measure["kind"]](measure)
