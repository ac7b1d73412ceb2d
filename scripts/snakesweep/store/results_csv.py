"""results.csv, and decisions.jsonl, which says what each of its rows rests on."""

import contextlib
import csv
import io
import math
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from snakesweep import limits
from snakesweep.errors import SweepError
from snakesweep.model.numbers import decimal
from snakesweep.model.objective import Objective
from snakesweep.model.plan import Standing, split_notes
from snakesweep.model.run import Run
from snakesweep.model.textfile import SEPARATORS, read_lines
from snakesweep.stats.fold import Summary
from snakesweep.store import files
from snakesweep.store.files import GrowingFile

COLUMNS = ("id", "elapsed", "correct", "score", "exit_code", "rep_done", "run_id", "notes")
HEADER = ",".join(COLUMNS) + "\n"

_FAULTS = ("incorrect", "failed", "timeout", "killed-or-incomplete", "missing-bin", "out-of-memory")
_NOTES = ("ok", *_FAULTS, "invalid-config", "no-measurement", "build-failed", *Standing)


def result_line(row: Summary) -> str:
    score = "0" if row.penalty else decimal(row.score or 0.0)
    figures = (decimal(row.elapsed), int(row.correct), score, row.exit_code, row.runs_done)
    line = io.StringIO()
    csv.writer(line, lineterminator="\n").writerow((row.id, *figures, row.run_id, row.status))
    return line.getvalue()


def under(objective: Objective, row: Summary) -> Summary:
    """A row of results.csv, with its estimate under this objective."""
    if row.outcome != "ok":
        return row
    if objective.metric.formula is None:  # results.csv holds no other metric
        return row._replace(outcome="no-measurement", standing=Standing.IN)
    return row._replace(estimate=objective.value(row.elapsed, row.score))


def read_results(path: Path) -> tuple[dict[str, Summary], int]:
    """The rows by id, and how many lines were torn or unreadable."""
    lines = read_lines(path, "the results", limits.TABLE_BYTES)
    for index, line in enumerate(lines[:20]):
        for separator in SEPARATORS:
            names = [name.strip(' "').lower() for name in line.split(separator)]
            if set(COLUMNS) <= set(names):
                places = [names.index(name) for name in COLUMNS]
                return _read_rows(lines[index + 1 :], separator, places)
    raise SweepError(f"{path} lacks the header {HEADER.strip()}. Restore that line.")


def _read_rows(
    lines: list[str], separator: str, places: list[int]
) -> tuple[dict[str, Summary], int]:
    rows, unreadable = {}, 0
    for line in lines:
        if not line.strip(SEPARATORS + ' "'):
            continue
        try:
            cells = next(csv.reader([line], delimiter=separator))
            name, *figures, run_id, notes = (cells[place].strip() for place in places)
            if separator != ",":  # saved by a spreadsheet that writes decimal commas
                figures = [figure.replace(",", ".") for figure in figures]
            row = _row(name, figures, run_id, notes.lower())
            rows[row.id] = row
        except (ValueError, OverflowError, IndexError, csv.Error):
            unreadable += 1
    return rows, unreadable


def _row(name: str, figures: list[str], run_id: str, notes: str) -> Summary:
    """ValueError for a line that is torn, or has text where a number belongs."""
    elapsed_text, flag, score_text, exit_code, rep_done = figures
    elapsed, score = _finite(elapsed_text), _finite(score_text)
    correct = flag.lower() in ("1", "1.0", "true")
    if notes not in _NOTES and any(known.startswith(notes) for known in _NOTES):
        raise ValueError("cut short")
    # Other tools write NaN, and call a wrong answer ok.
    if split_notes(notes)[0] == "ok" and (
        elapsed is None or elapsed < 0 or (score_text and score is None)
    ):
        notes = "no-measurement"
    elif notes == "ok" and not correct:
        notes = "incorrect"
    outcome, standing = split_notes(notes)
    penalty = outcome not in ("ok", "incorrect") and not score
    return Summary(
        id=name,
        outcome=outcome,
        standing=standing,
        estimate=None,
        elapsed=elapsed or 0.0,
        score=None if penalty else score,
        exit_code=int(float(exit_code)),
        runs_done=int(float(rep_done)),
        run_id=run_id,
        penalty=penalty,
    )


def _finite(text: str) -> float | None:
    value = float(text or "nan")
    return value if math.isfinite(value) else None


class ResultsFile:
    """Appends new rows at once. Replacing a row rewrites the file, so that is done in batches."""

    def __init__(self, path: Path, rows: Iterable[Summary]) -> None:
        self._lines = {row.id: result_line(row) for row in rows}
        self._file = GrowingFile(path, lambda: HEADER + "".join(self._lines.values()))
        self._behind = False
        self._next_rewrite = 0.0
        #: Whether the file on disk was not what these rows make.
        self.was_outdated = self._file.sync()

    def put(self, row: Summary) -> None:
        before, line = self._lines.get(row.id), result_line(row)
        self._lines[row.id] = line
        if before is None:
            self._file.add(line)
        elif before != line:
            self._behind = True
        if self._behind and time.monotonic() >= self._next_rewrite:
            self.flush()

    def flush(self) -> None:
        if self._behind:
            began = time.monotonic()
            self._file.sync()
            self._behind = False
            self._next_rewrite = began + 30 * (time.monotonic() - began)
        self._file.restore()


class Decision(NamedTuple):
    id: str
    status: str
    #: How many of the config's runs it rests on.
    runs: int
    #: See `Summary.left_out`.
    without: tuple[str, ...] = ()

    @classmethod
    def of(cls, row: Summary) -> "Decision":
        return cls(row.id, row.status, row.runs_done, row.left_out)

    @property
    def standing(self) -> Standing:
        return split_notes(self.status)[1]

    def runs_among(self, runs: Iterable[Run]) -> list[Run]:
        """Later runs do not change a good row until they are decided on. A bad row stays bad."""
        without = set(self.without)
        ordered = sorted(
            (run for run in runs if run.instance not in without),
            key=lambda run: run.ended if run.instance else run.rep,
        )
        if self.standing is Standing.CAPPED:
            return ordered
        # A capped run is still due, and is no part of any other row.
        ordered = [run for run in ordered if not run.is_bound] or ordered
        return ordered[: self.runs] if split_notes(self.status)[0] == "ok" else ordered


def decision_lines(rows: Iterable[Summary]) -> str:
    return files.json_lines(
        {key: value for key, value in Decision.of(row)._asdict().items() if value != ()}
        for row in rows
    )


def read_decisions(path: Path) -> dict[str, Decision]:
    """The last decision on each id, in the order in which the ids were first decided."""
    decisions = {}
    for record in files.read_json_lines(path):
        with contextlib.suppress(KeyError):
            decisions[record["id"]] = Decision(
                record["id"], record["status"], record["runs"], tuple(record.get("without", ()))
            )
    return decisions
