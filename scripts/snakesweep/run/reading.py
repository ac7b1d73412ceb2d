"""What every kind of `measure` shares: from a report's texts to the figures of meta.json."""

import contextlib
import os
from collections.abc import Callable
from typing import Any

from snakesweep import limits
from snakesweep.run import correctness, result_file
from snakesweep.run.capture import without_escapes
from snakesweep.run.figures import BEFORE_UNIT, read_seconds, read_with_unit, says_no_result
from snakesweep.run.spec import Measure

_REMEDY = "give 'measure' one number, such as 1234.5 or 1.2 ms"

Report = dict[str, Any]


class Reading:
    """Reads one run's figures. A subclass says where they are, and gives the `report`."""

    def __init__(self, measure: Measure) -> None:
        self.measure = measure
        #: Set by `result` if there is something to tell about the report, or about its absence.
        self.complaint = ""
        #: By the name of a figure that is there, why we could not read it.
        self._unread: dict[str, str] = {}

    @classmethod
    def figure_names(cls, measure: Measure) -> list[str] | None:
        """The figures that a run can report. None if the program chooses their names."""
        return ["score"]

    def reader(self, stream: str) -> Callable[[str], None] | None:
        """The function to feed with the text of `stdout` or `stderr`, if this kind reads it.

        In that text, a carriage return has become a line end.
        """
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


class ResultFile(Reading):
    """Reads the file `path`. One that was there before is moved away, lest it pass as a result."""

    def begin(self) -> None:
        if path := self.measure.get("path"):
            result_file.set_aside(path)

    def prepare(self) -> None:
        if path := self.measure.get("path"):
            result_file.discard(path)

    def end(self, cut_short: bool) -> None:
        if (path := self.measure.get("path")) and cut_short:
            result_file.put_back(path)
        elif path:
            result_file.keep_newest(path)
        # The next run would inherit the peak memory that reading a large file has left us with.
        with contextlib.suppress(OSError), open("/proc/self/clear_refs", "w") as peak:
            peak.write("5")

    def text(self, characters: int) -> str | None:
        """The start of the file; None if the run wrote none."""
        if not os.path.isfile(self.measure["path"]):
            return None
        with open(self.measure["path"], encoding="utf-8-sig", errors="replace") as file:
            return without_escapes(file.read(characters))
