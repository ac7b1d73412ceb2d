"""configs.tsv, as people save and type it."""

import itertools
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from snakesweep import limits
from snakesweep.errors import SweepError, nearest
from snakesweep.model.config import COLUMNS, Config
from snakesweep.model.numbers import parse_number
from snakesweep.model.textfile import SEPARATORS, read_lines, split_cells

HEADER = "\t".join(COLUMNS) + "\n"

#: The header is looked for among this many lines that are not empty.
_SEARCHED = 50
_SPACES = " "
_OTHER_NAMES = {"arguments": "args", "repetitions": "rep", "repeats": "rep", "binary": "bin"}
_TOTAL = re.compile(r"((grand|sub)[ -]?)?totals?:?", re.IGNORECASE)
#: These label a spreadsheet's last row too, but could be meant as ids.
_STATISTIC = re.compile(r"(sum|summe|gesamt|average|avg|mean|count|.* total|total .*):?", re.I)
_FORM = f"Its columns are {', '.join(COLUMNS)}, separated by tabs."


class Table(NamedTuple):
    configs: list[Config]
    #: What was skipped or replaced, for errors.log.
    complaints: list[str]
    #: The known columns that it has.
    columns: tuple[str, ...]
    ignored: list[str]


class _Layout(NamedTuple):
    separator: str
    names: Sequence[str]
    #: The index of the first line after the header.
    start: int

    def cells(self, line: str) -> list[str]:
        if self.separator == _SPACES:
            return line.split(None, len(self.names) - 1)
        return split_cells(line, self.separator)


def read_table(path: Path, defaults: Config | None = None) -> Table:
    """`defaults` comes with a user's table, for the columns that are missing or empty."""
    lines = read_lines(path, "the table", limits.TABLE_BYTES)
    if len(lines) > limits.CONFIGS and sum(map(bool, lines)) > limits.CONFIGS + _SEARCHED:
        raise SweepError(f"the table {path} has over {limits.CONFIGS:,} rows. Split it up.")
    layout = _layout(lines, path)
    reader = _RowReader(layout, defaults, path)
    for number, line in enumerate(lines[layout.start :], start=layout.start + 1):
        if line.strip() and not line.lstrip().startswith("#"):
            reader.read(line, number)
    ignored = [name for name in layout.names if name and name not in COLUMNS]
    return Table(list(reader.configs.values()), reader.complaints, tuple(reader.place), ignored)


def read_users_table(path: Path, defaults: Config) -> Table:
    table = read_table(path, defaults)
    if not table.configs:
        cause = f" ({table.complaints[0]})" if table.complaints else ""
        raise SweepError(f"the table {path} has no usable row{cause}. {_FORM}")
    if table.ignored and "args" not in table.columns:
        fault = f"has no column 'args', and its column '{table.ignored[0]}' reaches no program"
        if len({(c.bin, c.ranks, c.omp) for c in table.configs}) == 1 < len(table.configs):
            raise SweepError(f"the table {path} {fault}. Put each row's arguments under 'args'.")
        table.complaints.append(f"{path.name} {fault}")
    return table


def table_lines(configs: Iterable[Config]) -> str:
    return "".join(
        f"{_cell(c.id)}\t{_cell(c.target)}\t{_cell(c.bin)}\t{c.ranks}\t{c.omp}\t{c.rep}"
        f"\t{_cell(c.args)}\n"
        for c in configs
    )


def _cell(text: str) -> str:
    if text.startswith(('"', "#")) or "\t" in text:
        return '"' + text.replace('"', '""') + '"'
    return text


def _layout(lines: list[str], path: Path) -> _Layout:
    """The separator and the columns: from the header, or else those that fit the most rows."""
    filled = ((index, line) for index, line in enumerate(lines) if line.strip())
    first = list(itertools.islice((pair for pair in filled if pair[1][0] != "#"), _SEARCHED))
    if not first:
        raise SweepError(f"the table {path} is empty. {_FORM}")
    comments = [(index, line[1:]) for index, line in enumerate(lines[: first[0][0]])]
    for (index, line), separator in itertools.product(first + comments, SEPARATORS + _SPACES):
        cells = line.split() if separator == _SPACES else split_cells(line, separator)
        names = [cell.strip().lower() for cell in cells]
        known = set(names) & set(COLUMNS)
        # A comment or a title that merely mentions columns is no header.
        if separator == _SPACES or (index, line) in comments:
            needed = len(names)
        else:
            needed = 1 if names[0] == "id" else 2
        if len(names) > 1 and len(known) >= needed and not any(map(str.isdecimal, names)):
            _check_header(names, f"{path}, line {index + 1}")
            if separator == _SPACES and any("\t" in row for _, row in first):
                separator = "\t"
            return _Layout(separator, names, index + 1)
    guesses = [_Layout(separator, COLUMNS, 0) for separator in SEPARATORS + _SPACES]
    return max(guesses, key=lambda guess: sum(_has_counts(guess.cells(row)) for _, row in first))


def _has_counts(cells: list[str]) -> bool:
    """Whether there are numbers where a table without a header has ranks, omp and rep."""
    return len(cells) >= 6 and all(parse_number(cell) is not None for cell in cells[3:6])


def _check_header(names: list[str], where: str) -> None:
    missing = [column for column in COLUMNS if column not in names]
    for name in names:
        if name in COLUMNS:
            if names.count(name) > 1:
                raise SweepError(f"{where}: the column '{name}' appears twice. Remove one.")
        elif (meant := _OTHER_NAMES.get(name) or nearest(name, missing, cutoff=0.8)) in missing:
            raise SweepError(f"{where}: unknown column '{name}'. Did you mean '{meant}'?")
    if "id" in missing:
        raise SweepError(f"{where}: the header has no column 'id'. {_FORM}")


class _RowReader:
    def __init__(self, layout: _Layout, defaults: Config | None, path: Path) -> None:
        self.configs: dict[str, Config] = {}
        self.complaints: list[str] = []
        self.place = {name: layout.names.index(name) for name in COLUMNS if name in layout.names}
        self._layout, self._defaults, self._path = layout, defaults or Config(""), path
        self._is_users = defaults is not None
        self._last = max(self.place.values())
        # A column that the table lacks reads the empty cell added after the last.
        self._order = [self.place.get(name, self._last + 1) for name in COLUMNS]
        self._args_come_last = self.place.get("args") == self._last and not any(
            layout.names[self._last + 1 :]
        )

    def read(self, line: str, number: int) -> None:
        cells = self._layout.cells(line)
        if len(cells) != len(self._layout.names) and not self._mend(cells, number):
            return
        cells[self._last + 1 :] = [""]
        name, target, program, ranks, omp, rep, args = [cells[i].strip() for i in self._order]
        if not name:
            if any(cell.strip() for cell in cells):
                self._complain(number, "malformed row skipped: it has no id")
        elif name in self.configs:
            self._complain(number, f"duplicate id '{name}' skipped")
        elif self._is_users and self._is_total(name, program, args, number):
            self._complain(number, f"the row '{name}' is skipped as a spreadsheet's total")
        elif not self._repeats_header(name, cells[:-1]):
            defaults = self._defaults
            self.configs[name] = Config(
                name,
                target or defaults.target,
                program or defaults.bin,
                self._count(ranks, "ranks", number),
                self._count(omp, "omp", number),
                self._count(rep, "rep", number),
                args,
                None,
                number,
            )

    def _repeats_header(self, name: str, cells: list[str]) -> bool:
        """Whether the row is the header again, as where two tables were joined."""
        if name.lower() != "id":
            return False
        return [cell.strip().lower() for cell in cells] == list(self._layout.names[: len(cells)])

    def _is_total(self, name: str, program: str, args: str, number: int) -> bool:
        if name.isdecimal() or not (_TOTAL.fullmatch(name) or _STATISTIC.fullmatch(name)):
            return False
        if any(cell and parse_number(cell) is None for cell in (program, args)):
            return False
        if _TOTAL.fullmatch(name) and not args.strip("0"):
            return True
        self._complain(number, f"the row '{name}' looks like a spreadsheet's total, and is run")
        return False

    def _mend(self, cells: list[str], number: int) -> bool:
        """Allow for a trimmed last cell, and for separators inside args."""
        width, found = len(self._layout.names), len(cells)
        while cells and not cells[-1].strip():
            cells.pop()
        if not cells:
            return False
        if len(cells) > width and self._args_come_last:
            cells[self._last :] = [self._layout.separator.join(cells[self._last :])]
        if found < self._last or len(cells) > width:
            self._complain(number, f"malformed row skipped: {found} cells for {width} columns")
            return False
        cells.extend([""] * (width - len(cells)))
        return True

    def _count(self, text: str, column: str, number: int) -> int:
        if text == "1":
            return 1
        if not text:
            return int(getattr(self._defaults, column))
        value = parse_number(text.replace(",", "."))
        if value is None or value < 1 or not value.is_integer():
            self._complain(number, f"{column} '{text}' is no positive whole number; using 1")
            return 1
        if column == "rep" and value > limits.REPETITIONS:
            raise SweepError(
                f"{self._path}, line {number}: rep is {text}. The limit is {limits.REPETITIONS:,}."
            )
        return int(value)

    def _complain(self, number: int, complaint: str) -> None:
        self.complaints.append(f"{self._path.name}, line {number}: {complaint}")
