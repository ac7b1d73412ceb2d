"""Reading a run's figures from its output or its result file."""

import os
import re
from collections.abc import Callable
from typing import Any

from snakesweep import limits
from snakesweep.execution import correctness, json_report, result_file
from snakesweep.execution.capture import without_escapes
from snakesweep.execution.figures import (
    UNIT,
    NumberPattern,
    read_figure,
    read_seconds,
    read_with_unit,
)
from snakesweep.execution.patterns import BoundedMatch, LastMatch
from snakesweep.execution.spec import Measure
from snakesweep.records.units import kind_and_size

# The literal comes first because `re` finds a literal far faster than it tests `^`. A report has
# a key: anywhere if it starts its line, and else at once. It ends where the next one starts.
_TUNE_LINE = (
    r"#TUNE(?:(?<![^\n]#TUNE)(?!\w)(?=[^\n#]{0,999}?\w[ \t]*=)|(?=[: \t]+[\w./-]{1,99}[ \t]*=))"
    r"([^\n#]*+(?:#(?!TUNE)[^\n#]*+)*+)"
)
_PAIR = re.compile(r"(?<!\S)([^\s=]+)\s*=[ \t]*(?![^\s=]+=)(\S*)(?: ([^\s=\d]+)(?!\S|\s*=))?")

Report = dict[str, Any]


class Reading:
    """The base is the `wall` measure, which reads nothing."""

    def __init__(self, measure: Measure) -> None:
        self.measure = measure
        #: Set by `result` if there is something to tell about the report, or about its absence.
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
        unreadable, units = {}, dict[str, str]()
        unit = self._unit(report := report and dict(report))
        for key, raw in (report or {}).items():
            name, text = key.lower(), str(raw)
            if name == "elapsed":
                text += f" {unit}" if unit and read_figure(text) is not None else ""
                number = read_seconds(text)
            else:
                number, own = read_with_unit(text)
                if number is not None and name != "correct" and len(units) <= limits.EXTRA_METRICS:
                    units[name if name == "score" else key] = own or unit * (
                        name == "score" and "elapsed" not in (report or ())
                    )
            if name == "correct":
                figures[name] = self._is_correct("null" if raw is None else text)
            elif name in figures:
                figures[name] = number
                if number is None:
                    unreadable[name] = text[:80].replace("\0", " ")
            elif number is not None and len(metrics) < limits.EXTRA_METRICS:
                metrics[key] = number
        return {
            **figures,
            "source": self.measure["kind"],
            "found": report is not None,
            "unreadable": unreadable,
            "metrics": metrics,
            "units": units,
        }

    def _unit(self, report: Report | None) -> str:
        """Of a bare time. A JSON file may hold it."""
        if (
            report
            and isinstance(report.get("unit"), str)
            and "unit" in self.measure.get("keys_at", ())
        ):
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

    def report(self) -> Report | None:
        line = self._line.last()
        if line is None:
            return None
        report = {}
        for key, text, word in _PAIR.findall(line.lstrip(":")):
            has_unit = word and key.lower() == "elapsed" and re.fullmatch(UNIT + "[,;]?", word)
            has_unit = has_unit or (
                word
                and key.lower() != "correct"
                and len(word) > 1
                and kind_and_size(word.rstrip(",;"))
            )
            report[key] = (text + word if has_unit else text).rstrip(",;")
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

    def _feed(self, block: str) -> None:
        for match in self._matches.values():
            match.feed(block)

    def report(self) -> Report | None:
        found = {key: match.last() for key, match in self._matches.items()}
        for key in (key for key, match in self._matches.items() if match.gave_up):
            self.complaint = (
                f"the {key} pattern '{self.measure['patterns'][key]}' was stopped after "
                f"{limits.MATCH_SECONDS:g} s of matching; start it with fixed text, not with .*, "
                "and put no repeat inside another"
            )
            if key in json_report.FIGURES:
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
        (result_file.put_back if cut_short else result_file.keep_newest)(self.measure["path"])

    def report(self) -> Report | None:
        path = self.measure["path"]
        if not os.path.isfile(path):
            return None
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            return self._parse(without_escapes(file.read(limits.RESULT_FILE_BYTES)))

    def _parse(self, text: str) -> Report | None:
        return {"score": text.strip().partition("\n")[0]} if text.strip() else None


class _JsonFile(_ResultFile):
    def _parse(self, text: str) -> Report | None:
        try:
            return json_report.read_report(text, self.measure.get("keys_at", {}))
        except json_report.NoReport as cause:
            self.complaint = str(cause)
            return None


_KINDS: dict[str, type[Reading]] = {
    "wall": Reading,
    "tune-line": _TuneLine,
    "regex": _Patterns,
    "file": _ResultFile,
    "json": _JsonFile,
}


def reading_for(measure: Measure) -> Reading:
    return _KINDS[measure["kind"]](measure)
