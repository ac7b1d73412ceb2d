"""A round as Python objects. Its tables are made, and pandas is imported, on first use."""

import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

    from snakesweep.analysis.api import Analysis
    from snakesweep.ledger.stored import RoundData


class Result:
    """What a round held when it was loaded."""

    def __init__(self, data: "RoundData") -> None:
        self.data = data
        #: The round's folder.
        self.path: Path = data.round.path
        #: `running`, `complete`, `cutoff` or `interrupted`.
        self.status: str = data.status

    def __repr__(self) -> str:
        best = self.data.best()
        return f"<snakesweep {self.path.name}, {self.status}, winner {best and best.id}>"

    @cached_property
    def winner(self) -> dict[str, Any] | None:
        """The keys of incumbent.json and of winner.json together; None if no config is correct."""
        from snakesweep.analysis.claims import Claims
        from snakesweep.ledger.candidate import winner_of

        record = winner_of(self.data)
        return record and record | Claims(self.data).to_json()

    @cached_property
    def runs(self) -> "pd.DataFrame":
        """A row for each run, with the columns of runs.csv."""
        import pandas as pd

        from snakesweep.analysis.api import frame_of
        from snakesweep.analysis.runs import run_table

        frame = frame_of(run_table(self.data))
        return frame.assign(started_at=pd.to_datetime(frame["started_at"]))

    @property
    def leaderboard(self) -> "pd.DataFrame":
        """A row for each config, best first, with the columns of leaderboard.csv."""
        return self.analysis.leaderboard

    @property
    def importance(self) -> "pd.DataFrame":
        """A row for each parameter, the most important first."""
        return self.analysis.importance

    @cached_property
    def analysis(self) -> "Analysis":
        """For marginals, interactions and heatmaps."""
        from snakesweep.analysis.api import Analysis

        return Analysis(self.data)


def load(round: str | os.PathLike[str] = "sweeps/latest", objective: str | None = None) -> Result:
    """Read a round, finished or not, by its path or by its name under sweeps/.

    The objective defaults to the round's own. Raises SweepError if there is no such round.
    """
    return Result(read_round(Path(round), objective))


def round_folder(path: Path) -> Path:
    if not (path / "configs.tsv").exists() and (path / "sweeps" / "latest").is_dir():
        return path / "sweeps" / "latest"  # a working directory, or a study's
    return "sweeps" / path if not path.exists() and ("sweeps" / path).is_dir() else path


def read_round(path: Path, objective: str | None) -> "RoundData":
    from snakesweep.ledger.stored import load_round
    from snakesweep.records.objective import objective_named

    return load_round(round_folder(path), objective_named(objective) if objective else None)
