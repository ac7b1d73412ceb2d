"""The page's leaderboard, as columns that take little room. assets/board.js reads them."""

import math
from collections.abc import Sequence
from typing import Any

from snakesweep.analysis.leaderboard import Columns
from snakesweep.model.plan import Standing
from snakesweep.report.labels import cell_labels
from snakesweep.report.words import MOST_DIGITS
from snakesweep.store.files import Json
from snakesweep.store.stored import RoundData

ROWS, CELLS = 50_000, 1_500_000
#: For the page that is written in a hurry.
OUTLINE_ROWS = 300


def board_data(data: RoundData, board: Columns, most: int) -> Json:
    """The best `most` rows, or fewer if they are very wide."""
    count = min(most, CELLS // len(board))
    shown = {name: column[:count] for name, column in board.items()}
    ids, runs = shown.pop("id"), shown.pop("run_id")
    del shown["correct"]
    places = [data.places[name] for name in ids]
    columns: list[Json] = [{"name": "id", "values": ids}]
    for heading, name in zip(list(shown), data.parameters, strict=False):
        del shown[heading]
        cells = cell_labels(data, name, places)
        columns.append({"name": heading, "param": name, **_coded(cells)})
    objective = _objective_column(shown, data.objective.label)
    # The columns that a reader decides by come first, as a narrow screen shows only those.
    first = {name: shown.pop(name) for name in (objective, "notes")}
    columns[1:1] = [_column(name, cells) for name, cells in first.items()]
    columns += [_column(n, cells) for n, cells in shown.items() if set(cells) - {None}]
    # Most names of runs are the id and one of a few endings.
    logs = [
        f"+{run[len(name) :]}" if run.startswith(name) else f"={run}"
        for name, run in zip(ids, runs, strict=True)
    ]
    return {
        "columns": columns,
        "logs": _coded(logs),
        "evidence": ["ok", Standing.RACED, Standing.OVER_LIMIT],
        "count": len(ids),
        "total": len(board["id"]),
    }


def _objective_column(shown: Columns, label: str) -> str:
    """The name of the column with the objective. Drops `objective` if another holds the same."""
    for name in (label, "score", "elapsed"):
        if name in shown and name != "objective":
            pairs = zip(shown["objective"], shown[name], strict=True)
            if all(objective in (None, other) for objective, other in pairs):
                del shown["objective"]
                return name
    return "objective"


def _column(name: str, cells: Sequence[Any]) -> Json:
    if any(isinstance(cell, str) for cell in cells):
        return {"name": name, **_coded(cells)}
    short = {cell: _short(cell) for cell in set(cells)}
    return {"name": name, "figures": True, "values": [short[cell] for cell in cells]}


def _short(value: float | None) -> float | None:
    if value is None or not math.isfinite(value):
        return None
    if abs(value) >= 10 ** (MOST_DIGITS - 1):
        return value
    return int(value) if value == int(value) else float(f"{value:.{MOST_DIGITS}g}")


def _coded(cells: Sequence[str | None]) -> Json:
    codes = {cell: code for code, cell in enumerate(dict.fromkeys(cells))}
    return {"levels": list(codes), "codes": [codes[cell] for cell in cells]}
