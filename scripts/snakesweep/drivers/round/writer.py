"""The one writer of a live round's files. Not thread-safe: the controller's lock guards it."""

import os
import shutil
import time
from collections.abc import Callable
from typing import cast

from snakesweep.drivers.round.file_watch import FileWatch
from snakesweep.drivers.round.incumbent_keeper import IncumbentKeeper
from snakesweep.drivers.round.journal import COMPLAINTS_SHOWN, Journal
from snakesweep.drivers.round.resume import Resumption
from snakesweep.errors import suggestion
from snakesweep.model.config import Config
from snakesweep.model.confirmation import Confirmation
from snakesweep.model.limit import BUILT_IN_METRICS
from snakesweep.model.plan import SEARCH, PlannedRun
from snakesweep.model.run import STOPPED, Run, described
from snakesweep.report.console import Console
from snakesweep.run.content import Content
from snakesweep.stats.fold import Summary
from snakesweep.store import files, table
from snakesweep.store.files import GrowingFile, Json, json_lines
from snakesweep.store.fingerprint import Fingerprints
from snakesweep.store.info import Invocation, provenance
from snakesweep.store.results_csv import ResultsFile, decision_lines
from snakesweep.store.round import Round, params_lines
from snakesweep.store.stored import RoundData

_PENALISED_SHOWN = 5
#: The fields of round.json that the reports depend on.
_REPORTED = (
    "objective",
    "fold",
    "penalty",
    "terms",
    "tradeoff",
    "test_instances",
    "baseline",
    "retired",
    "excluded",
    "tolerance",
    "suite",
    "per_instance",
)


class RoundWriter(Journal):
    """Whatever is deleted under it, but for the snapshots, it writes again."""

    def __init__(
        self, found: Resumption, console: Console, on_row: Callable[[Summary], None]
    ) -> None:
        super().__init__(found, console)
        self._settings, self._on_row = found.settings, on_row
        self._penalised = self._units_saved = 0
        self._total = found.selection.total
        retried = {run.name for run in found.later_runs_to_retry()}
        self._runs = {run.name: run for run in found.scan.runs if run.name not in retried}
        if not found.info:  # first, as it is what marks the round as ours
            self._set_status("running")
        repair_round(found, console)
        self.watch = FileWatch(found, self.info, self.warn)

        round_, configs, rows = self.round, self.standings.configs, self.standings.rows
        self._params = GrowingFile(round_.params_jsonl, lambda: params_lines(configs.values()))
        self._configs = GrowingFile(
            round_.configs_tsv, lambda: table.HEADER + table.table_lines(configs.values())
        )
        self._index = GrowingFile(
            round_.snapshots.index_path, lambda: round_.snapshots.index_lines(self._runs.values())
        )
        self._decisions = GrowingFile(round_.decisions_jsonl, lambda: decision_lines(rows.values()))
        self._instances = found.instances
        self._instance_lines = GrowingFile(
            round_.instances_jsonl, lambda: json_lines(found.instances.used.values())
        )
        self._instance_lines.sync()
        changed = self._params.sync() | self._configs.sync()
        if not found.scan.index_is_current or retried:
            self._index.sync()
        self._decisions.sync()
        self._results = ResultsFile(round_.results_csv, rows.values())
        self.keeper = IncumbentKeeper(found, self.info, self.standings, self.watch, self.warn)
        self.incumbent = self.keeper.incumbent
        #: Whether the reports on disk still describe this round.
        self.reports_are_current = not (changed or self._results.was_outdated) and all(
            getattr(self.info, key) == getattr(found.info, key) for key in _REPORTED
        )
        self.has_moved = self.info.meaning["workdir"] != found.info.meaning.get("workdir")

    @property
    def run_count(self) -> int:
        return len(self._runs)

    def earlier_incumbent(self) -> Json | None:
        return self.incumbent.read()

    def earlier_config(self) -> Config | None:
        return self.keeper.earlier_config

    def begin(self, token: str, spent: float, deadline: float | None) -> Invocation:
        """Record this invocation, and return that record."""
        record = {"token": token, "began": time.time() - spent, **provenance(self._settings.cwd)}
        record |= {"pid": os.getpid(), "deadline": deadline, "configs": self._total}
        self.info.invocations.append(cast(Invocation, record))
        self._set_status("running")
        return self.info.invocations[-1]

    def note_deadline(self, deadline: float | None) -> None:
        self.info.invocations[-1]["deadline"] = deadline
        self.round.save_info(self.info)

    def note_instance(self, run: PlannedRun) -> dict[str, Content]:
        """Returns what it must hold for the run to count."""
        if line := self._instances.note(run):
            self._instance_lines.add(json_lines([line]))
        return self._instances.watched(run.instance)

    def add_run(self, run: Run) -> None:
        if run.outcome == STOPPED:
            self.round.note_stopped(run)
            self.round.log(
                f"id {run.id} was stopped for lack of time: {described(run, self._objective)}"
            )
            return
        if len(self.info.units) > self._units_saved:
            self._units_saved = len(self.info.units)
            self.round.save_info(self.info)
        self._runs[run.name] = run
        self._index.add(self.round.snapshots.index_lines([run]))
        self.watch.last_run_completed = run.outcome == "completed"
        if run.is_penalised(self._objective):
            line = (
                f"id {run.id}: {described(run, self._objective)}, counted as the penalty; see "
                f"runs/{run.name}"
            )
            self._penalised += 1
            if self._penalised <= _PENALISED_SHOWN:
                if self._penalised == _PENALISED_SHOWN:
                    line += "; errors.log lists any more"
                self.warn(line)
            else:
                self.round.log(line)
        if run.planned.public_stage != SEARCH and not run.is_sound(self._objective):
            status = ": ".join(filter(None, [run.status(self._objective), run.detail]))
            self.warn(f"id {run.id} in its {run.stage} run: {status}; see runs/{run.name}")
            self.keeper.offer()

    def write_decisions(self) -> None:
        news = self.standings.take_unwritten()
        if configs := [one for one in news if isinstance(one, Config)]:
            if others := [one.id for one in configs if one.id in self.standings.unsearched]:
                self.info.retired = [*self.info.retired, *others]
                self.round.save_info(self.info)
            self._params.add(params_lines(configs))
            self._configs.add(table.table_lines(configs))
        rows = [one for one in news if isinstance(one, Summary)]
        for row in rows:
            self._decisions.add(decision_lines([row]))
            self._results.put(row)
        steps = [one for one in news if isinstance(one, Confirmation)]
        if steps:
            self.round.save_confirmation(steps[-1])
        if steps or (rows and self.keeper.is_due()):
            self._results.flush()
            self.keeper.offer()
        for row in rows:
            if row.status == "incorrect":
                self.keeper.refute(row)
            if row.failed:
                line = self.standings.configs[row.id].line
                place = f" (line {line})" if line and row.status == "invalid-config" else ""
                self.round.log(f"id {row.id}{place}: {self.cause(row)}; see runs/{row.run_id}")
            self._on_row(row)

    def cause(self, row: Summary) -> str:
        run = self._runs[row.run_id]
        if row.status == "no-measurement" and run.status(self._objective) == "ok":
            return f"{row.status}: a value is negative, and the 'aggregate' geomean takes none"
        if row.status == "no-measurement" and run.elapsed is not None and not run.detail:
            for name in self._objective.figures.keys() - run.figures(self._objective).keys():
                known = suggestion(name, [*run.metrics, *BUILT_IN_METRICS])
                return f"{row.status}: it has no metric '{name}'. {known}"
        detail = f"{run.detail} on {run.instance}".strip() if run.instance else run.detail
        return f"{row.status}: {detail}" if detail else row.status

    def warn(self, text: str) -> None:
        if text not in self._warned:
            super().warn(text)
            self.round.log(text)

    def flush(self) -> None:
        for file in (
            self._params,
            self._configs,
            self._index,
            self._decisions,
            self._instance_lines,
        ):
            file.restore()
        self._results.flush()
        if self.keeper.is_due():
            self.keeper.offer()

    def finish(self, status: str) -> None:
        self.flush()
        if self.standings.later or self._objective.suite:
            self.keeper.offer()
        self._set_status(status)

    def flushed_data(self) -> RoundData:
        self.flush()
        return self.data()

    def _set_status(self, status: str) -> None:
        self.info.status = status
        self.round.save_info(self.info)


def repair_round(found: Resumption, console: Console) -> None:
    """Clear away unfinished and damaged runs, and say what is wrong with the table."""
    round_, snapshots = found.round, found.round.snapshots
    snapshots.path.mkdir(exist_ok=True)
    for name in found.scan.unfinished:
        snapshots.discard_unfinished(name)
    complaints = [*found.settings.warnings, *found.selection.complaints]
    originals = Fingerprints(found.settings.workdir)
    for label, copied in found.info.frozen.items():
        if originals.entry(label)["sha256"] not in (None, copied["sha256"]):
            complaints.append(
                f"{label} has changed, and this round goes on with its frozen copy. To measure "
                "the new version, sweep with round=new"
            )
    for name in found.scan.damaged:
        snapshots.set_aside(snapshots.path / name)
        complaints.append(f"runs/{name}/meta.json is damaged; it is set aside and measured again")
    for run in found.later_runs_to_retry():
        round_.confirmation_json.unlink(missing_ok=True)
        snapshots.set_aside(snapshots.path / run.name)
    if found.torn_lines:
        complaints.append("results.csv had a torn or unreadable line; it is repaired")
    _tidy_builds(found, round_)
    round_.log_once(complaints)
    for complaint in complaints[:COMPLAINTS_SHOWN]:
        console.warn(complaint)
    if len(complaints) > COMPLAINTS_SHOWN:
        console.warn(f"{len(complaints) - COMPLAINTS_SHOWN:,} more in {round_.errors_log}")


def _tidy_builds(found: Resumption, round_: Round) -> None:
    retry, recipe = found.settings.retry, found.settings.recipe
    # What is built outside the round can be deleted, as by `make clean`.
    vanished = "build_dir" not in recipe.names and any(
        found.fingerprints.entry(label)["sha256"] is None for label in found.info.files
    )
    for folder in round_.builds.glob("*"):
        meta = files.read_json(folder / "meta.json")
        if not meta or not found.info:
            shutil.rmtree(folder, ignore_errors=True)
        elif "build-failed" in retry if meta["exit_code"] else vanished or "missing-bin" in retry:
            round_.snapshots.set_aside(folder)
