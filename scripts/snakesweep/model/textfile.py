"""Reading a text file that a user wrote, and cutting its lines into cells."""

import re
from functools import cache
from pathlib import Path

from snakesweep import limits
from snakesweep.errors import SweepError

SEPARATORS = "\t,;|"


def read_lines(path: Path, what: str, limit: int) -> list[str]:
    try:
        if path.stat().st_size > limit:
            raise SweepError(f"{what} {path} is over {limit // limits.MIB} MiB. Split it up.")
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise SweepError(f"{what} {path} is not UTF-8 text. Save it as UTF-8.") from error
    except OSError as error:
        raise SweepError(
            f"cannot read {what} {path}: {error.strerror}. "
            "Relative paths start at the working directory."
        ) from error
    if "\0" in text:
        raise SweepError(f"{what} {path} is not UTF-8 text (it has NUL bytes). Save it as UTF-8.")
    return text.split("\n")


def split_cells(line: str, separator: str) -> list[str]:
    """A line's cells, not yet stripped.

    Unlike the csv module, this takes quotes for a spreadsheet's only if they enclose the whole
    cell. Other quotes belong to the command line in it, and an unclosed one harms no other row.
    """
    if '"' not in line:
        return line.split(separator)
    return [
        bare or quoted.replace('""', '"')
        for quoted, bare in _cell(separator).findall(line + separator)
    ]


@cache
def _cell(separator: str) -> re.Pattern[str]:
    mark = re.escape(separator)
    return re.compile(rf' *"((?:[^"]|"")*+)" *{mark}|([^{mark}]*){mark}')
