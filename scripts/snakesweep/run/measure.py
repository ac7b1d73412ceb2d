"""Reading a run's figures from its output or its result file.

A new kind of `measure` is a subclass of `Reading` with an entry in `KINDS`. The settings read its
options.
"""

import os
import re
from collections.abc import Callable

from snakesweep import limits
from snakesweep.model.numbers import WHOLE_REPORT
from snakesweep.model.units import seconds_in
from snakesweep.run import correctness, result_file
from snakesweep.run.figures import (
    BEFORE_UNIT,
    REMARK,
    WORD,
    with_plain_exponents,
)
from snakesweep.run.number_pattern import NumberPattern
from snakesweep.run.patterns import BoundedMatch, LastMatch
from snakesweep.run.reading import Reading, Report, ResultFile
from snakesweep.run.spec import Measure
from snakesweep.run.suite_reading import SUITE_KINDS, SuiteReading

# The literal comes first because `re` finds a literal far faster than it tests `^`. A report has
# a key: anywhere if it starts its line, and else at once. It ends where the next one starts.
_TUNE_LINE = (
    r"#TUNE(?:(?<![^\n]#TUNE)(?!\w)(?=[^\n#]{0,999}?\w[ \t]*=)|(?=[: \t]+[\w./-]{1,99}[ \t]*=))"
    r"([^\n#]*+(?:#(?!TUNE)[^\n#]*+)*+)"
)
_PAIR = re.compile(r"(?<!\S)([^\s=]+)\s*=[ \t]*(?![^\s=]+=)(\S*)(?: ([^\s=\d]+)(?!\S|\s*=))?")


class _WallTime(Reading):
    @classmethod
    def figure_names(cls, measure: Measure) -> list[str] | None:
        return []


class _TuneLine(Reading):
    def __init__(self, measure: Measure) -> None:
        super().__init__(measure)
        self._line = LastMatch(_TUNE_LINE, lambda match: match[1][: limits.MATCH_LENGTH])

    @classmethod
    def figure_names(cls, measure: Measure) -> list[str] | None:
        return None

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

    @classmethod
    def figure_names(cls, measure: Measure) -> list[str] | None:
        return list(measure["patterns"])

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


class _NumberFile(ResultFile):
    def report(self) -> Report | None:
        text = with_plain_exponents(self.text(limits.MATCH_LENGTH) or "").strip()
        return {"score": text.partition("\n")[0]} if text else None


class _JsonFile(ResultFile):
    @classmethod
    def figure_names(cls, measure: Measure) -> list[str] | None:
        return None

    def report(self) -> Report | None:
        if not os.path.isfile(self.measure["path"]):
            return None
        size = os.path.getsize(self.measure["path"])
        try:
            if size > limits.RESULT_FILE_BYTES:
                raise result_file.Unreadable(
                    f"the result file is over {limits.RESULT_FILE_BYTES // limits.MIB} MiB; "
                    "write the figures alone"
                )
            return result_file.read_report(self.text(size) or "", self.measure.get("keys_at", {}))
        except result_file.NoReport as cause:
            self.complaint = str(cause)
            if isinstance(cause, result_file.Unreadable):
                self._unread[WHOLE_REPORT] = self.complaint
            return None


KINDS: dict[str, type[Reading]] = {
    "wall": _WallTime,
    "tune-line": _TuneLine,
    "regex": _Patterns,
    "file": _NumberFile,
    "json": _JsonFile,
    **dict.fromkeys(SUITE_KINDS, SuiteReading),
}


def reading_for(measure: Measure) -> Reading:
    return KINDS[measure["kind"]](measure)


def figure_names(measure: Measure) -> list[str] | None:
    """See `Reading.figure_names`. A study has no reading, as its trials name their figures."""
    reading = KINDS.get(measure["kind"])
    return reading.figure_names(measure) if reading else None
