"""What a running sweep tells its user."""

import os
import shlex

from snakesweep.analysis.answer import summarise
from snakesweep.errors import SweepError
from snakesweep.ledger import files
from snakesweep.ledger.candidate import value_of
from snakesweep.ledger.stored import RoundData
from snakesweep.planning.planner import Cutoff
from snakesweep.records.numbers import brief
from snakesweep.records.row import Row
from snakesweep.report import words
from snakesweep.report.console import Console, Progress
from snakesweep.sweep.book import Book
from snakesweep.sweep.clock import Clock
from snakesweep.sweep.jobs import Site
from snakesweep.sweep.survey import Survey

#: `snakesweep sweep --json` sets this to have the closing summary as JSON.
JSON_VARIABLE = "SNAKESWEEP_JSON"
_UNREADABLE_IN_A_ROW = 5
_MEASURE_HINTS = {
    "tune-line": "no '#TUNE score=...' line on stderr. For an unmodified program try "
    "measure: wall with objective: min-elapsed, or measure: {kind: regex, score: 'best: (\\S+)'}",
    "regex": "nothing that the patterns match. Check them, and the stream, in 'measure'",
}


class Narrator:
    def __init__(self, survey: Survey, book: Book, clock: Clock, console: Console) -> None:
        self._survey, self._book, self._clock, self._console = survey, book, clock, console
        self._objective = survey.settings.objective
        self._total: int | None = 0
        self._done = self._resumed = self._unreadable = 0
        self._began = 0.0

    def opening(self, site: Site, pending: int) -> None:
        survey, settings = self._survey, self._survey.settings
        if survey.reason:
            self._console.say(f"Opening {survey.round.name}. {survey.reason}.")
        known = len(survey.selection.configs)
        self._total = settings.samples if settings.adaptive else known
        self._done = self._resumed = known - pending
        self._began = self._clock.spent()
        elapse = self._book.standings.policy.elapse
        facts = [
            words.count(self._total, "config") if self._total else "adaptive search",
            f"{self._done:,} done already" if self._done else "",
            self._objective.name,
            words.count(site.capacity, "cluster job" if site.cluster else "core"),
            f"deadline in {words.duration(elapse - self._began)}" if elapse else "",
        ]
        self._console.say(f"{survey.round.name}: {', '.join(filter(None, facts))}")
        configs = survey.selection.configs or [settings.blank]
        shared = site.cluster or any(2 * site.width(settings, c) <= site.slots for c in configs)
        alone = settings.exclusive or site.one_at_a_time(settings)
        if self._objective.uses_time and shared and not alone:
            self._console.warn(
                "runs share the machine and can disturb each other's times; "
                "set exclusive: true to measure one at a time"
            )
        self._console.start_bar(self.progress)

    def progress(self) -> Progress:
        best, spent = self._book.standings.best, self._clock.spent()
        elapse, fresh = self._book.standings.policy.elapse, self._done - self._resumed
        limits = [] if elapse is None else [elapse - spent]
        if self._total and fresh:
            limits.append((spent - self._began) / fresh * (self._total - self._done))
        leader = f"{brief(best.value(self._objective) or 0)} ({best.id})" if best else "none yet"
        return Progress(self._done, self._total, leader, spent, min(limits, default=None))

    def row(self, row: Row) -> None:
        """Raises SweepError when the first configs all print nothing that can be read."""
        self._done = min(self._done + 1, self._total or self._done + 1)
        value, progress = row.value(self._objective), self.progress()
        result = self._book.cause(row) if value is None else words.figure(self._objective, value)
        result += " (raced)" if row.notes == "raced" else ""
        width = 2 * len(str(self._total or "")) + 1
        self._console.say(
            f"[{progress.position():>{width}}] {row.id}  {result:<24}  {progress.outlook()}"
        )
        silent = row.notes == "no-measurement" == self._book.cause(row)
        self._unreadable = self._unreadable + 1 if silent else 0
        if self._unreadable == _UNREADABLE_IN_A_ROW and self._done != self._total:
            rows = self._book.standings.rows.values()
            if all(other.notes == "no-measurement" for other in rows):
                raise SweepError(self._nothing_readable(row))

    def cutoff(self, cutoff: Cutoff, launched: bool) -> None:
        policy = self._book.standings.policy
        line = (
            f"anytime cutoff before id {cutoff.id}: spent={cutoff.spent:.1f}s "
            f"est={cutoff.estimate:.1f}s margin={policy.margin:g}s elapse={policy.elapse:.1f}s"
        )
        self._book.round.log(line)
        self._console.say(line)
        if launched:
            return
        needed = cutoff.spent + cutoff.estimate + policy.margin
        advice = f"Nothing was launched: id {cutoff.id} would fit with elapse {needed + 1:.0f}."
        if not policy.fill and policy.fits(cutoff.spent, 0):
            advice += " If runs take less than 'budget', set cutoff: fill to use the time."
        self._console.say(advice)

    def closing(self, data: RoundData) -> None:
        summary = summarise(data)
        if os.environ.get(JSON_VARIABLE):
            self._console.result(files.to_json(summary))
            return
        lines = [f"{data.round.name} {data.status}: {words.tally(summary)}"]
        lines += words.winner_lines(summary, self._objective)
        incumbent = self._book.incumbent
        if (record := incumbent.read()) and not incumbent.is_from_here(record):
            lines.append(
                f"The incumbent stays {record['source_sweep']} id {record['id']}, "
                f"{record['objective']} {brief(value_of(record) or 0)}."
            )
        names = ("results.csv", "leaderboard.csv", "sensitivity.json", "report.html")
        present = ", ".join(name for name in names if (data.round.path / name).exists())
        lines.append(f"Files: {words.near(data.round.path)}/ ({present})")
        lines += [f"Incumbent: {words.near(incumbent.path)}"] if record else []
        if data.status != "complete":
            lines.append("The same command again goes on from here.")
        self._console.result("\n" + "\n".join(lines))

    def no_winner(self) -> str:
        rows = self._book.standings.rows.values()
        first = next(iter(rows))
        if first.notes == "no-measurement" == self._book.cause(first):
            return self._nothing_readable(first)
        kinds = ",".join(dict.fromkeys(row.notes for row in rows))
        folder = self._book.round.snapshots.path / first.run_id
        log = folder / ("check.txt" if (folder / "check.txt").exists() else "stderr.txt")
        said = files.tail(log).strip().split("\n")[-3:]
        return "\n  ".join(
            [
                f"no config was correct. Id {first.id} gave {self._book.cause(first)}.",
                f"command: {self._command(first)}",
                f"{words.near(log)}:",
                *(f"  {line[:200]}" for line in said if line),
                f"If the cause lay outside the settings, rerun with --config retry={kinds}",
            ]
        )

    def _command(self, row: Row) -> str:
        meta = files.read_json(self._book.round.snapshots.path / row.run_id / "meta.json")
        return shlex.join((meta or {}).get("command", []))

    def _nothing_readable(self, row: Row) -> str:
        folder = self._book.round.snapshots.path / row.run_id
        measure = self._survey.settings.recipe.measure
        hint = _MEASURE_HINTS.get(measure["kind"]) or (
            f"no result in {measure.get('path')}. Check the path in 'measure'"
        )
        return (
            f"the first configs exited 0 but gave {hint}.\n  command: {self._command(row)}\n"
            f"  its output: {words.near(folder)}/stdout.txt and stderr.txt"
        )
