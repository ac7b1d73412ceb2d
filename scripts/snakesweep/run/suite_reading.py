"""Reading a run that reports many named benchmarks."""

import math
import re
import statistics
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from snakesweep import limits
from snakesweep.model.numbers import WHOLE_REPORT
from snakesweep.model.units import kind_and_size, seconds_in
from snakesweep.run.figures import (
    BEFORE_UNIT,
    WORD,
    read_seconds,
    read_with_unit,
    says_no_result,
    with_plain_exponents,
)
from snakesweep.run.patterns import TooSlow, cpu_limit
from snakesweep.run.reading import Report, ResultFile
from snakesweep.run.result_file import Unreadable
from snakesweep.run.spec import Measure
from snakesweep.run.suites import TOOLS, Row

#: The kind of `measure` that reads any program by a pattern, and all kinds that read a suite.
BY_PATTERN = "suite"
SUITE_KINDS = (*TOOLS, BY_PATTERN)
#: The CPU time for reading grows with the output, by `MATCH_SECONDS` for so many characters.
_CHARACTERS = 1_000_000


class SuiteReading(ResultFile):
    """It reads the file `path`, or without one a stream."""

    def __init__(self, measure: Measure) -> None:
        super().__init__(measure)
        self._blocks: list[str] = []
        self._size = 0
        self._benchmarks: dict[str, float | None] = {}

    def reader(self, stream: str) -> Callable[[str], None] | None:
        is_read = "path" not in self.measure and stream == self.measure.get("stream", "stdout")
        return self._keep if is_read else None

    def advice(self) -> str:
        place = self.measure.get("path") or self.measure.get("stream", "stdout")
        return f"no benchmark in {place}. Check the kind, and any pattern or path, in 'measure'"

    def report(self) -> Report | None:
        try:
            self._benchmarks = self._one_figure_each(self._rows(self._text()))
        except Unreadable as fault:
            self._unread[WHOLE_REPORT] = self.complaint = str(fault)
        return {} if self._benchmarks else None

    def result(self) -> dict[str, Any]:
        return super().result() | {"benchmarks": self._benchmarks}

    def _keep(self, block: str) -> None:
        self._size += len(block)
        if self._size <= limits.RESULT_FILE_BYTES:
            self._blocks.append(block)

    def _text(self) -> str:
        if "path" in self.measure:
            self._keep(self.text(limits.RESULT_FILE_BYTES + 1) or "")
        if self._size > limits.RESULT_FILE_BYTES:
            raise Unreadable(
                f"the suite's output is over {limits.RESULT_FILE_BYTES // limits.MIB} MiB; have "
                "it write the results alone to a file, and name that as 'path' in 'measure'"
            )
        return with_plain_exponents("".join(self._blocks))

    def _rows(self, text: str) -> list[Row]:
        kind = self.measure["kind"]
        try:
            with cpu_limit(limits.MATCH_SECONDS * (1 + len(text) / _CHARACTERS)):
                return list(TOOLS[kind](text) if kind in TOOLS else self._matches(text))
        except TooSlow as error:
            raise Unreadable(
                "reading the suite's output took too long; start any pattern with ^ or fixed "
                "text, or have the suite write its results to a file"
            ) from error
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise Unreadable(
                f"the output is not that of {kind} ({error!r}); check the kind in 'measure'"
            ) from error

    def _matches(self, text: str) -> Iterator[Row]:
        pattern = re.compile(self.measure["pattern"], re.MULTILINE)
        group = "elapsed" if gives_times(self.measure) else "score"
        following = re.compile(rf"[ \t]?({WORD})(?![\w=:])")
        for match in pattern.finditer(text):
            name, figure = (match["name"] or "").strip(), match[group] or ""
            if says_no_result(figure):
                yield Row(name, None)
                continue
            word = following.match(text, match.end(group))
            unit = match.groupdict().get("unit") or (word[1] if word else "")
            if group == "elapsed":
                is_time = seconds_in(unit.partition("/")[0]) is not None
                nearby = BEFORE_UNIT + unit if is_time else ""
                value = read_seconds(figure + nearby, self.measure.get("unit", ""))
            else:
                value = _without_prefix(*read_with_unit(figure + BEFORE_UNIT + unit))
            if value is None:
                raise Unreadable(
                    f"cannot read {name}={figure[:80]}; have the pattern's group '{group}' take "
                    "one number, such as 1234.5 or 1.2 ms"
                )
            yield Row(name, value)

    def _one_figure_each(self, rows: Iterable[Row]) -> dict[str, float | None]:
        """The median of a benchmark's rows, as repeats within one process share its luck.

        None if any of them was skipped or failed. A time of 0 measures nothing either.
        """
        least = 0.0 if gives_times(self.measure) else -math.inf
        by_name: dict[str, list[float]] = {}
        for name, value in rows:
            values = by_name.setdefault(name[: limits.BENCHMARK_NAME], [])
            values.append(value if value is not None and value > least else math.nan)
        if len(by_name) > limits.BENCHMARKS:
            raise Unreadable(f"it reports over {limits.BENCHMARKS:,} benchmarks; run fewer")
        return {
            name: statistics.median(values) if all(map(math.isfinite, values)) else None
            for name, values in by_name.items()
        }


def gives_times(measure: Measure) -> bool:
    """Whether a suite's figures are times. Else they are scores."""
    return "score" not in re.compile(measure.get("pattern", "")).groupindex


def _without_prefix(number: float | None, unit: str) -> float | None:
    """2 GB/s is 2e9, so that it compares with the 900 MB/s of another run."""
    known = kind_and_size(unit) if unit else None
    return number * known.size if number is not None and known else number
