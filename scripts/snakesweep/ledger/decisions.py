"""decisions.jsonl: what was decided of each config. With the runs, it gives every row again."""

import contextlib
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from snakesweep.ledger import files
from snakesweep.records.run import Run
from snakesweep.records.standing import Standing, split_notes
from snakesweep.statistics.summary import Summary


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
    """By id, in the order of each one's first decision. The last one holds."""
    decisions = {}
    for record in files.read_json_lines(path):
        with contextlib.suppress(KeyError):
            decisions[record["id"]] = Decision(
                record["id"], record["status"], record["runs"], tuple(record.get("without", ()))
            )
    return decisions
