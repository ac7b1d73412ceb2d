"""Writing a round's three reports: leaderboard.csv, sensitivity.json and report.html."""

import re
from typing import Any

import pandas as pd

from snakesweep.analysis.api import Analysis
from snakesweep.ledger import files
from snakesweep.ledger.stored import RoundData
from snakesweep.records.numbers import parse_number
from snakesweep.report import page

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")


def publish(data: RoundData) -> Analysis:
    """While the round runs, the pairs are left out. The page is skipped without Plotly."""
    analysis = Analysis(data, with_pairs=data.status != "running")
    folder = data.round.path
    files.write_atomic(folder / "sensitivity.json", files.to_json(analysis.json))
    files.write_atomic(folder / "leaderboard.csv", _spreadsheet(analysis.leaderboard))
    if page.is_available():
        files.write_atomic(folder / "report.html", page.render(analysis, folder))
    return analysis


def _spreadsheet(board: pd.DataFrame) -> str:
    safe = board.copy()
    for name in board.select_dtypes(exclude="number").columns:
        risky = {text: _inert(text) for text in board[name].unique() if _FORMULA.match(text)}
        if risky:
            safe[name] = [risky.get(text, text) for text in board[name]]
    return safe.rename(columns=_inert).to_csv(index=False, lineterminator="\n")


def _inert(text: Any) -> str:
    """A leading apostrophe keeps a spreadsheet from running the text as a formula."""
    return f"'{text}" if _FORMULA.match(text) and parse_number(text) is None else str(text)
