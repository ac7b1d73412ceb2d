"""A round as Python objects. Its tables are made, and pandas is imported, on first use."""

import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from snakesweep.model.config import Config

if TYPE_CHECKING:
    import pandas as pd

    from snakesweep.analysis.api import Analysis
    from snakesweep.settings.given_values import GivenValues
    from snakesweep.store.stored import RoundData


class Result:
    """What a round held when it was loaded. With `given`, parameters have the user's own values."""

    def __init__(self, data: "RoundData", given: "GivenValues | None" = None) -> None:
        self.data, self._given = data, given
        #: The round's folder.
        self.path: Path = data.round.path
        #: `running`, `complete`, `cutoff` or `interrupted`.
        self.status: str = data.status

    def __repr__(self) -> str:
        best = self.data.best()
        return f"<snakesweep {self.path.name}, {self.status}, winner {best and best.id}>"

    @property
    def winner(self) -> dict[str, Any] | None:
        """The keys of incumbent.json and of winner.json together; None if no config is correct."""
        if not (winner := self._stored_winner):
            return None
        config = self.data.configs[winner["id"]]
        if self._given:
            winner = winner | {"params": self._given.params(config)}
            if winner["changes"]:
                winner["changes"] = self._with_given_values(winner["changes"], config.id)
        elif self.data.info.is_study:  # Python would have spelt the number 3.10 as 3.1
            texts = (config.params or {}).items()
            kept = {n: t for n, t in texts if isinstance(t, str) and str(winner["params"][n]) != t}
            winner = winner | {"params": winner["params"] | kept}
        return winner

    def _with_given_values(self, changes: list[dict[str, Any]], winner: str) -> list[Any]:
        assert self._given and self.data.info.baseline
        sides = {"from": self.data.info.baseline, "to": winner}
        changes = [dict(change) for change in changes]
        for side, config_id in sides.items():
            texts = self.data.configs[config_id].params or {}
            for change in changes:
                name = change["param"]
                if name in texts and self._given.has(name, texts[name]):
                    change[side] = self._given.value(name, texts[name])
        return changes

    @cached_property
    def _stored_winner(self) -> dict[str, Any] | None:
        from snakesweep.analysis.claims import Claims
        from snakesweep.store.candidate import winner_of

        record = winner_of(self.data)
        return record and record | Claims(self.data).to_json()

    @cached_property
    def runs(self) -> "pd.DataFrame":
        """A row for each run, with the columns of runs.csv."""
        import pandas as pd

        from snakesweep.analysis.api import frame_of
        from snakesweep.analysis.run_tables import run_table

        frame = frame_of(run_table(self.data))
        return frame.assign(started_at=pd.to_datetime(frame["started_at"]))

    @property
    def leaderboard(self) -> "pd.DataFrame":
        """A row for each config, best first, with the columns of leaderboard.csv."""
        return self._with_given_parameters(self.analysis.leaderboard.copy())

    @property
    def winners(self) -> "pd.DataFrame":
        """Under `per_instance`, a row for each instance, with the columns of winners.csv."""
        table = self._with_given_parameters(self.analysis.winners.copy())
        if self._given:
            table["instance"] = [self._given.instance(key) for key in self.data.info.per_instance]
        return table

    def _with_given_parameters(self, board: "pd.DataFrame") -> "pd.DataFrame":
        import pandas as pd

        if not (given := self._given):
            return board
        configs = [self.data.configs.get(name, Config("")) for name in board["id"]]
        listed = {n for c in configs for n, text in (c.params or {}).items() if given.has(n, text)}
        rows = list(map(given.params, configs))
        for name in listed:
            column = f"param:{name}" if f"param:{name}" in board else name
            values = [row.get(name) for row in rows]
            kinds = {type(row[name]) for row in rows if name in row}
            if column in board:
                is_plain = kinds in ({int}, {float}, {str})
                board[column] = pd.Series(values, dtype=None if is_plain else object)
        return board

    @property
    def importance(self) -> "pd.DataFrame":
        """A row for each parameter, the most important first."""
        return self.analysis.importance

    @cached_property
    def analysis(self) -> "Analysis":
        """The round's marginals, interactions and heatmaps."""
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
    from snakesweep.model.objective import objective_named
    from snakesweep.store.stored import load_round

    return load_round(round_folder(path), objective_named(objective) if objective else None)
