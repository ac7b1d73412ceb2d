"""state/incumbent.json, state/history.jsonl and state/refuted.jsonl."""

import contextlib
import os
from collections.abc import Callable, Mapping
from pathlib import Path

from snakesweep.errors import SweepError
from snakesweep.ledger import files
from snakesweep.ledger.candidate import value_of, winner_of
from snakesweep.ledger.rounds import Round, all_rounds
from snakesweep.ledger.stored import load_round
from snakesweep.records.objective import Objective
from snakesweep.statistics.summary import Summary


class Incumbent:
    """The best correct config over all rounds, as one round sees and updates it."""

    def __init__(
        self,
        state: Path,
        objective: Objective,
        round_: Round,
        uid: str | None,
        warn: Callable[[str], None],
    ) -> None:
        self.path = state if state.suffix == ".json" else state / "incumbent.json"
        self._history = self.path.with_name("history.jsonl")
        self._refuted = self.path.with_name("refuted.jsonl")
        self._objective, self._round, self._uid, self._warn = objective, round_, uid, warn

    def read(self) -> files.Json | None:
        record = files.read_json(self.path)
        return None if value_of(record) is None else record

    def is_from_here(self, record: files.Json) -> bool:
        return _source(record) == (self._round.name, self._uid)

    def refute(self, record: files.Json) -> None:
        """Bar the record's whole round: whatever let one wrong answer pass may have let others."""
        facts = {key: record.get(key) for key in ("source_sweep", "source_uid", "id")}
        files.append(self._refuted, files.json_lines([{**facts, "refuted_by": self._round.name}]))

    def update(self, best: files.Json | None, rows: Mapping[str, Summary] | None) -> bool:
        """Offer this round's best. Returns whether the incumbent changed.

        `rows` are the round's present rows, to tell whether the incumbent is still backed.
        """
        if best is None and not self.path.parent.exists():
            return False
        if best:
            best = {**best, "source_dir": self._relative(self._round)}
        with files.locked(self.path.with_name(".lock")):
            current = self._read_or_set_aside()
            if current and current["objective"] == self._objective.name and self._sound([current]):
                if rows is None or not self.is_from_here(current) or self._backs(rows, current):
                    winner = self._first_best([current, best])
                else:
                    winner = self._recompute(best)
            else:
                if current and "source_dir" not in current:  # runledger's: keep it findable
                    self._remember(current)
                winner = self._recompute(best)
            if winner is current:
                return False
            if winner is None:
                self.path.unlink(missing_ok=True)
                return True
            winner = {**winner, "updated_at": files.timestamp()}
            files.write_atomic(self.path, files.to_json(winner), durable=True)
            self._remember(winner)
            return True

    def _remember(self, record: files.Json) -> None:
        mend = "\n" if files.ends_torn(self._history) else ""
        files.append(self._history, mend + files.json_lines([record]))

    def _read_or_set_aside(self) -> files.Json | None:
        current = self.read()
        if current is None and self.path.exists():
            aside = files.unused_name(self.path.with_name(f"{self.path.name}.damaged"))
            self.path.rename(aside)
            self._warn(f"{self.path.name} was damaged; it is set aside as {aside.name} and rebuilt")
        return current

    def _backs(self, rows: Mapping[str, Summary], record: files.Json) -> bool:
        row = rows.get(record["id"])
        if row is None or not row.correct:
            return False
        if self._uid is None:  # runledger's rows are rounded, and its incumbent is not
            return True
        return (row.elapsed, row.score, row.run_id) == (
            record["elapsed"],
            record["score"],
            record.get("source_run"),
        )

    def _recompute(self, best: files.Json | None) -> files.Json | None:
        """The best of all rounds that can be read, and of history for those that are gone."""
        past = [
            record
            for record in files.read_json_lines(self._history)
            if value_of(record) is not None
        ]
        paths = [round_.path for round_ in all_rounds(self._round.path.parent)]
        paths += [self.path.parent / r["source_dir"] for r in past if "source_dir" in r]
        winners = {(self._round.name, self._uid): best}
        for path in dict.fromkeys(path.resolve() for path in paths):
            if path != self._round.path.resolve():
                with contextlib.suppress(SweepError, OSError):
                    data = load_round(path, self._objective)
                    if winner := winner_of(data):
                        winner["source_dir"] = self._relative(data.round)
                    winners.setdefault((data.round.name, data.info.get("uid")), winner)
        # Of equals, the one that held the title last comes back.
        latest: dict[tuple[str, str | None], files.Json | None] = {}
        for record in reversed(past):
            if record["objective"] == self._objective.name:
                latest.setdefault(_source(record), record)
        return self._first_best(list((latest | winners).values()))

    def _first_best(self, records: list[files.Json | None]) -> files.Json | None:
        sign = self._objective.sign
        sound = self._sound(records)
        return max(sound, key=lambda record: sign * (value_of(record) or 0), default=None)

    def _sound(self, records: list[files.Json | None]) -> list[files.Json]:
        barred = set(map(_source, files.read_json_lines(self._refuted)))
        return [record for record in records if record and _source(record) not in barred]

    def _relative(self, round_: Round) -> str:
        return os.path.relpath(round_.path.resolve(), self.path.parent.resolve())


def _source(record: files.Json) -> tuple[str, str | None]:
    return record.get("source_sweep", ""), record.get("source_uid")
