"""results.csv."""

import csv
import math
import time
from collections.abc import Iterable
from pathlib import Path

from snakesweep import limits
from snakesweep.errors import SweepError
from snakesweep.ledger.files import append, write_atomic
from snakesweep.records.numbers import decimal
from snakesweep.records.row import COLUMNS, EVIDENCE, Row
from snakesweep.records.textfile import SEPARATORS, read_lines

HEADER = ",".join(COLUMNS) + "\n"

_FAULTS = ("incorrect", "failed", "timeout", "killed-or-incomplete", "missing-bin")
_NOTES = (*EVIDENCE, *_FAULTS, "invalid-config", "no-measurement", "build-failed", "capped")


def result_line(row: Row) -> str:
    name = row.id
    if "," in name or '"' in name:
        name = '"' + name.replace('"', '""') + '"'
    score = "0" if row.penalty else decimal(row.score or 0.0)
    return (
        f"{name},{decimal(row.elapsed)},{row.correct:d},{score},"
        f"{row.exit_code},{row.rep_done},{row.run_id},{row.notes}\n"
    )


def read_results(path: Path) -> tuple[dict[str, Row], int]:
    """The rows by id, and how many lines were torn or unreadable."""
    lines = read_lines(path, "the results", limits.TABLE_BYTES)
    for index, line in enumerate(lines[:20]):
        for separator in SEPARATORS:
            names = [name.strip(' "').lower() for name in line.split(separator)]
            if set(COLUMNS) <= set(names):
                places = [names.index(name) for name in COLUMNS]
                return _read_rows(lines[index + 1 :], separator, places)
    raise SweepError(f"{path} lacks the header {HEADER.strip()}. Restore that line.")


def _read_rows(lines: list[str], separator: str, places: list[int]) -> tuple[dict[str, Row], int]:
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


def _row(name: str, figures: list[str], run_id: str, notes: str) -> Row:
    """ValueError for a line that is torn, or has text where a number belongs."""
    elapsed_text, flag, score_text, exit_code, rep_done = figures
    elapsed, score = _finite(elapsed_text), _finite(score_text)
    correct = flag.lower() in ("1", "1.0", "true")
    if notes not in _NOTES and any(known.startswith(notes) for known in _NOTES):
        raise ValueError("cut short")
    # Other tools write NaN, and call a wrong answer ok.
    if notes in EVIDENCE and (elapsed is None or elapsed < 0 or (score_text and score is None)):
        notes = "no-measurement"
    elif notes == "ok" and not correct:
        notes = "incorrect"
    penalty = notes not in (*EVIDENCE, "incorrect") and not score
    return Row(
        id=name,
        elapsed=elapsed or 0.0,
        correct=correct and notes == "ok",
        score=None if penalty else score,
        exit_code=int(float(exit_code)),
        rep_done=int(float(rep_done)),
        run_id=run_id,
        notes=notes,
        penalty=penalty,
    )


def _finite(text: str) -> float | None:
    value = float(text or "nan")
    return value if math.isfinite(value) else None


class ResultsFile:
    """Appends new rows at once. Replacing a row rewrites the file, so that is done in batches."""

    def __init__(self, path: Path, rows: Iterable[Row]) -> None:
        self._path = path
        self._lines = {row.id: result_line(row) for row in rows}
        self._behind = False
        self._next_rewrite = 0.0
        #: Whether the file on disk was not what these rows make.
        self.was_outdated = not path.exists() or path.read_bytes() != self._text().encode()
        if self.was_outdated:
            write_atomic(path, self._text())

    def put(self, row: Row) -> None:
        line = result_line(row)
        if row.id not in self._lines:
            append(self._path, line)
        elif self._lines[row.id] != line:
            self._behind = True
        self._lines[row.id] = line
        if time.monotonic() >= self._next_rewrite:
            self.flush()

    def flush(self) -> None:
        if self._behind:
            began = time.monotonic()
            write_atomic(self._path, self._text())
            self._behind = False
            self._next_rewrite = began + 30 * (time.monotonic() - began)

    def _text(self) -> str:
        return HEADER + "".join(self._lines.values())
