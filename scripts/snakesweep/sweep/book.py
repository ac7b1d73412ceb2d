"""The one writer of a live round's files. Not thread-safe: the session's lock guards it."""

import os
from collections.abc import Iterable, Sequence

from snakesweep.ledger.candidate import candidate
from snakesweep.ledger.incumbent import Incumbent
from snakesweep.ledger.results import ResultsFile
from snakesweep.ledger.stored import RoundData
from snakesweep.records.config import Config
from snakesweep.records.row import Row
from snakesweep.records.run import Run
from snakesweep.report.console import Console
from snakesweep.sweep import doubts
from snakesweep.sweep.opening import describe_round, tidy_round
from snakesweep.sweep.survey import Survey


class Book:
    def __init__(self, survey: Survey, elapse: float | None, console: Console) -> None:
        self.round, self.configs = survey.round, survey.configs
        self.info = describe_round(survey)
        self.standings = survey.standings(elapse)
        self._prints, self._console = survey.prints, console
        self._objective = survey.settings.objective
        self._warned: set[str] = set()
        self._changed_files: set[str] = set()

        if not survey.info:  # first, as it is what marks the round as ours
            self.set_status("running")
        tidy_round(survey, console)
        self._settings, self._measured = survey.settings, False
        self._named = doubts.named_files(survey.settings)
        tracked = {os.path.basename(label) for label in self.info["files"]}
        loose = {w: s for w, s in self._named.items() if os.path.basename(w) not in tracked}
        for warning in doubts.changed_data(self.info["read_files"], loose):
            console.warn(warning)
        new_configs = self.round.save_configs(list(self.configs.values()))
        if not survey.scan.index_is_current:
            self.round.snapshots.rewrite_index(survey.scan.runs)
        self._results = ResultsFile(self.round.results_csv, self.standings.rows.values())
        self.incumbent = Incumbent(
            survey.settings.state, self._objective, self.round, self.info["uid"], self.warn
        )
        self._offer_best()
        #: Whether the reports on disk still describe this round.
        self.reports_are_current = not (new_configs or self._results.was_outdated) and all(
            self.info[key] == survey.info.get(key) for key in ("objective", "baseline", "retired")
        )

    def add_configs(self, configs: Sequence[Config]) -> None:
        new = [config for config in configs if config.id not in self.configs]
        self.round.add_configs(new)
        self.configs.update((config.id, config) for config in new)

    def add_run(self, run: Run) -> None:
        self.round.snapshots.index(run)
        self.standings.add(run)
        self._measured = True

    def put_row(self, row: Row) -> None:
        before = self.standings.best
        self._results.put(row)
        self.standings.put(row)
        if self.standings.best is not before:
            self._results.flush()
            self._offer_best()
        if row.notes == "incorrect":
            self._refute_incumbent(row)
        if row.notes not in ("ok", "raced", "capped"):
            line = self.configs[row.id].line
            place = f" (line {line})" if line and row.notes == "invalid-config" else ""
            self.round.log(f"id {row.id}{place}: {self.cause(row)}; see runs/{row.run_id}")

    def cause(self, row: Row) -> str:
        runs = self.standings.runs.get(row.id, {}).values()
        detail = next((run.detail for run in runs if run.name == row.run_id), "")
        return f"{row.notes}: {detail}" if detail else row.notes

    def note_files(self, labels: Iterable[str], *, rebuilt: bool = False) -> None:
        """Record what a config is about to be measured with, or what a build has left."""
        known = self.info["files"]
        for label in labels:
            entry = self._prints.entry(label)
            is_product = rebuilt and label not in self._changed_files
            if label not in known or (is_product and entry != known[label]):
                known[label] = entry
                self.round.save_info(self.info)
            elif entry["sha256"] != known[label]["sha256"]:
                self._changed_files.add(label)
                state = "changed during the sweep" if entry["sha256"] else "is missing now"
                self.warn(f"{label} {state}, so its rows may not compare with earlier ones")

    def check_incumbent(self, labels: Iterable[str]) -> None:
        """Say so if the incumbent was measured on other files than `labels` are now."""
        record = self.incumbent.read()
        if not record or self.incumbent.is_from_here(record) or "fingerprints" not in record:
            return
        if differing := doubts.differing_file(record, self._prints, labels):
            self.warn(
                f"the incumbent ({record['source_sweep']}, id {record['id']}) was measured on "
                f"another program or input ({differing} differs). It stays until it is beaten; "
                "set another 'state' folder to start afresh"
            )

    def warn(self, text: str) -> None:
        if text not in self._warned:
            self._warned.add(text)
            self._console.warn(text)
            self.round.log(text)

    def note_data_files(self) -> None:
        """At the end: a named file that the runs did not write is one that they read."""
        now = doubts.named_files(self._settings)
        untouched = {word: stamp for word, stamp in self._named.items() if now.get(word) == stamp}
        if self._measured:
            self.info["read_files"] = untouched | self.info["read_files"]

    def set_status(self, status: str) -> None:
        self.info["status"] = status
        self.round.save_info(self.info)

    def flush(self) -> None:
        self._results.flush()

    def data(self) -> RoundData:
        """A copy that another thread may read."""
        runs = {name: tuple(reps.values()) for name, reps in self.standings.runs.items()}
        rows, info = dict(self.standings.rows), dict(self.info)
        return RoundData(
            self.round, info, self._objective, info["status"], dict(self.configs), rows, runs
        )

    def _refute_incumbent(self, row: Row) -> None:
        """An earlier round's winner has just given a wrong answer, most likely to a new check."""
        record = self.incumbent.read()
        if not record or self.incumbent.is_from_here(record):
            return
        wrong = candidate(self.round, self.info, self.configs[row.id], row, self._objective)
        if doubts.is_same_run(record, wrong) and not doubts.differing_file(record, self._prints):
            self.warn(
                f"the incumbent ({record['source_sweep']}, id {record['id']}) is incorrect in this "
                f"round, so no result of {record['source_sweep']} can be the incumbent any more"
            )
            self.incumbent.refute(record)
            self._offer_best()

    def _offer_best(self) -> None:
        best = self.standings.best
        record = best and candidate(
            self.round, self.info, self.configs[best.id], best, self._objective
        )
        self.incumbent.update(record, self.standings.rows)
