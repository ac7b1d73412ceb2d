"""The state folder: incumbent.json, its history, and the rounds that may not give it."""

import contextlib
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from snakesweep.errors import SweepError
from snakesweep.model.objective import Objective
from snakesweep.stats.fold import Summary
from snakesweep.store import files
from snakesweep.store.candidate import value_in_units_of, value_of, winner_of
from snakesweep.store.moved import relocated
from snakesweep.store.round import Round, all_rounds
from snakesweep.store.stored import load_round

#: A round's name and its uid.
Source = tuple[str, str | None]


class Incumbent:
    """The best correct config over all rounds, as one round sees and updates it.

    `terms` is the digest of the round's instances and limits. A figure under others is no bar.
    """

    def __init__(
        self,
        state: Path,
        objective: Objective,
        round_: Round,
        uid: str | None,
        warn: Callable[[str], None],
        terms: str | None = None,
    ) -> None:
        self._terms = terms
        self.path = state if state.suffix == ".json" else state / "incumbent.json"
        self._history = self.path.with_name("history.jsonl")
        self._refuted = self.path.with_name("refuted.jsonl")
        self._superseded = self.path.with_name("superseded.json")
        self._objective, self._round, self._uid, self._warn = objective, round_, uid, warn
        #: By path and the time of its last change, the source and the winner of another round.
        self._winners: dict[tuple[Path, int], tuple[Source, files.Json | None]] = {}

    def read(self) -> files.Json | None:
        record = files.read_json(self.path)
        return None if value_of(record) is None else record

    def located(self, record: files.Json) -> files.Json:
        """The record with today's paths, if the project has been moved."""
        round_ = self.round_of(record)
        folder = round_ and Path(os.path.normpath(round_.snapshots.path / record["source_run"]))
        return (
            relocated(record, record.get("run_dir"), folder)
            if folder and folder.is_dir()
            else record
        )

    def is_from_here(self, record: files.Json) -> bool:
        return _source(record) == (self._round.name, self._uid)

    def earlier(self) -> files.Json | None:
        """The last incumbent that came from another round, if it may still be one."""
        current = self.read()
        records = [current] if current and not self.is_from_here(current) else self._past()[::-1]
        others = [r for r in self._sound(records) if not self.is_from_here(r)]
        return next((r for r in others if r["objective"] == self._objective.name), None)

    def round_of(self, record: files.Json) -> Round | None:
        return Round(self.path.parent / record["source_dir"]) if "source_dir" in record else None

    def mark_stale(self, record: files.Json, stale: bool) -> None:
        """If `record` is still the incumbent, say whether its program or input has changed."""
        with files.locked(self.path.with_name(".lock")):
            current = self.read()
            if current and _source(current) == _source(record) and ("stale" in current) != stale:
                current = {key: value for key, value in current.items() if key != "stale"}
                marked = current | {"stale": True} if stale else current
                files.write_atomic(self.path, files.to_json(marked), durable=True)

    def refute(self, record: files.Json) -> None:
        """Bar the record's whole round: whatever let one wrong answer pass may have let others."""
        facts = {key: record.get(key) for key in ("source_sweep", "source_uid", "id")}
        files.append(self._refuted, files.json_lines([{**facts, "refuted_by": self._round.name}]))

    def update(
        self,
        best: files.Json | None,
        rows: Mapping[str, Summary] | None,
        beaten: files.Json | None = None,
    ) -> bool:
        """Offer this round's best. Returns whether the incumbent changed.

        `rows` are the round's present rows, to tell whether the incumbent is still backed.
        `beaten` is an earlier incumbent that no longer counts, as after a rebuild. Nor do the
        results that it had beaten.
        """
        if best is None and not self.path.parent.exists():
            return False
        if best:
            best = {**best, "source_dir": self._relative(self._round)}
        try:
            return self._update(best, rows, beaten)
        except FileNotFoundError:  # the folder was deleted meanwhile; taking the lock makes it
            return self._update(best, rows, beaten)

    def _update(
        self, best: files.Json | None, rows: Mapping[str, Summary] | None, beaten: files.Json | None
    ) -> bool:
        with files.locked(self.path.with_name(".lock")):
            current = self._read_or_set_aside()
            if beaten and self._sound([beaten]):
                self._supersede(beaten, current)
            if current and current["objective"] == self._objective.name and self._sound([current]):
                if rows is None or not self.is_from_here(current) or self._backs(rows, current):
                    winner = self._first_best([current, best])
                else:
                    winner = self._recompute(best)
            else:
                if current and "source_dir" not in current:  # runledger's: keep it findable
                    self._remember(current)
                winner = self._recompute(best)
            if winner is current and best and current and _differ_in_proof(best, current):
                winner = best
            if winner and (moved := self.located(winner)) != winner:
                if winner is current:
                    files.write_atomic(self.path, files.to_json(moved), durable=True)
                    return False
                winner = moved
            # With nothing to replace it, one measured on other terms stays, unless those are ours.
            is_apart = current and current.get("terms") != self._terms
            is_refuted = current and self._objective.limits and self.is_from_here(current)
            if winner is current or (not winner and is_apart and not is_refuted):
                return False
            if winner is None:
                self.path.unlink(missing_ok=True)
                return True
            winner = {**winner, "updated_at": files.timestamp()}
            files.write_atomic(self.path, files.to_json(winner), durable=True)
            if (
                not current
                or (_source(current), current["id"]) != (_source(winner), winner["id"])
                or current["objective"] != winner["objective"]
                or winner.get("confirmed")
            ):
                self._remember(winner)
            return True

    def _supersede(self, beaten: files.Json, current: files.Json | None) -> None:
        kept = {(self._round.name, self._uid)}
        if current and _source(current) != _source(beaten):  # another sweep's, adopted meanwhile
            kept.add(_source(current))
        sources = {_source(beaten), *map(_source, self._past()), *self._other_winners()} - kept
        stored = files.read_json(self._superseded) or {"schema_version": 1}
        stored[self._objective.name] = sorted(sources, key=str)
        files.write_atomic(self._superseded, files.to_json(stored), durable=True)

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
        if len(row.instances) != record.get("instances_done", 0):
            return False
        if self._uid is None:  # runledger's rows are rounded, and its incumbent is not
            return True
        return (row.figures, row.elapsed, row.score, row.run_id) == (
            record.get("metrics", {}),
            record["elapsed"],
            record["score"],
            record.get("source_run"),
        )

    def _recompute(self, best: files.Json | None) -> files.Json | None:
        """The best of all rounds that can be read, and of history for those that are gone."""
        past = self._past()
        own = {(self._round.name, self._uid): best}
        winners = own | self._other_winners() | own
        # Of equals, the one that held the title last comes back.
        latest: dict[Source, files.Json | None] = {}
        for record in reversed(past):
            if record["objective"] == self._objective.name:
                latest.setdefault(_source(record), record)
        return self._first_best(list((latest | winners).values()))

    def _past(self) -> list[files.Json]:
        return [one for one in files.read_json_lines(self._history) if value_of(one) is not None]

    def _other_winners(self) -> dict[Source, files.Json | None]:
        paths = [round_.path for round_ in all_rounds(self._round.path.parent)]
        paths += [round_.path for round_ in map(self.round_of, self._past()) if round_]
        winners: dict[Source, files.Json | None] = {}
        for path in dict.fromkeys(path.resolve() for path in dict.fromkeys(paths)):
            with contextlib.suppress(SweepError, OSError):
                if path != self._round.path.resolve():
                    winners.setdefault(*self._winner_at(path))
        return winners

    def _winner_at(self, path: Path) -> tuple[Source, files.Json | None]:
        key = path, max(file.stat().st_mtime_ns for file in (path, Round(path).results_csv))
        if key not in self._winners:
            data = load_round(path, self._objective)
            if winner := winner_of(data):
                winner["source_dir"] = self._relative(data.round)
            self._winners[key] = (data.round.name, data.info.uid), winner
        return self._winners[key]

    def _first_best(self, records: list[files.Json | None]) -> files.Json | None:
        sign = self._objective.sign
        sound = self._sound(records)
        return max(
            sound,
            key=lambda record: (
                record.get("instances_done", 0),
                sign * value_in_units_of(record, sound[0]),
            ),
            default=None,
        )

    def _sound(self, records: Sequence[files.Json | None]) -> list[files.Json]:
        barred = set(map(_source, files.read_json_lines(self._refuted)))
        superseded = (files.read_json(self._superseded) or {}).get(self._objective.name, ())
        barred.update((name, uid) for name, uid in superseded)
        comparable = (one for one in records if one and one.get("terms") == self._terms)
        return [record for record in comparable if _source(record) not in barred]

    def _relative(self, round_: Round) -> str:
        return os.path.relpath(round_.path.resolve(), self.path.parent.resolve())


def _source(record: files.Json) -> Source:
    return record.get("source_sweep", ""), record.get("source_uid")


def _differ_in_proof(one: files.Json, other: files.Json) -> bool:
    """Whether they are the same config of the same round, but only one is confirmed."""
    is_same = (_source(one), one["id"]) == (_source(other), other["id"])
    return is_same and one.get("confirmed") != other.get("confirmed")
