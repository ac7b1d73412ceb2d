"""What a running sweep tells its user."""

import os
import shlex

from snakesweep.analysis.answer import summarise
from snakesweep.analysis.caveats import drift_warning
from snakesweep.analysis.claims import Claims
from snakesweep.drivers.backends.backend import Site
from snakesweep.drivers.commands.disturbances import LoadMeter
from snakesweep.drivers.commands.failures import FailureReporter
from snakesweep.drivers.round.resume import Resumption
from snakesweep.drivers.round.timetable import Clock
from snakesweep.drivers.round.writer import RoundWriter
from snakesweep.model.numbers import brief
from snakesweep.model.plan import Standing
from snakesweep.report import words
from snakesweep.report.console import Console, Progress
from snakesweep.report.publish import report_names
from snakesweep.report.summary import summary_lines
from snakesweep.search.stage import Cutoff
from snakesweep.stats.fold import Summary
from snakesweep.store import files
from snakesweep.store.candidate import value_of
from snakesweep.store.round import Round

#: `snakesweep sweep --json` sets this to have the closing summary as JSON.
JSON_VARIABLE = "SNAKESWEEP_JSON"
#: Seconds between looks at how busy other processes keep the machine.
_LOAD_SECONDS = 10.0


class ProgressReporter:
    def __init__(
        self,
        found: Resumption,
        writer: RoundWriter,
        clock: Clock,
        elapse: float | None,
        console: Console,
    ) -> None:
        self._found, self._writer, self._clock, self._console = found, writer, clock, console
        self._elapse = elapse
        self._objective = found.settings.objective
        self._total: int | None = 0
        self._done = self._resumed = 0
        self._failures = FailureReporter(found.settings.recipe, writer, console)
        self._began = self._load_checked = 0.0
        self._shown: set[str] = set()
        self._best_shown = ("", 0)
        self._load: LoadMeter | None = None
        self._has_told_end = self._is_simplifying = False
        self._step: tuple[int, str] | None = None

    def opening(self, site: Site, pending: int, is_warm: bool) -> None:
        found, settings = self._found, self._found.settings
        if found.reason:
            self._console.say(f"Opening {found.round.name}. {found.reason}.")
        known = len(found.selection.configs)
        self._total = found.selection.total
        self._done = self._resumed = known - pending
        self._began = self._clock.spent()
        elapse = self._elapse
        facts = [
            words.count(self._total, "config") if self._total else f"{settings.search} search",
            f"{self._done:,} done already" if self._done else "",
            self._instances(),
            self._objective.name,
            words.count(site.capacity, "cluster job" if site.cluster else "core"),
            f"deadline in {words.duration(elapse - self._began)}" if elapse else "",
            f"at most {words.count(settings.max_runs, 'run')}" if settings.max_runs else "",
        ]
        self._console.say(f"{found.round.name}: {', '.join(filter(None, facts))}")
        if is_warm and not found.scan.runs:
            self._console.say("It starts from the best configs of the last round.")
        configs = found.selection.configs or [settings.defaults]
        shared = site.cluster or any(2 * site.width(settings, c) <= site.slots for c in configs)
        alone = settings.exclusive or settings.pin or site.one_at_a_time(settings)
        if self._objective.needs_time and shared and not alone:
            self._console.warn(
                "runs share the machine and can disturb each other's times; "
                "set exclusive: true to measure one at a time, or pin: true for CPUs of their own"
            )
        if self._objective.needs_time and not site.cluster:
            self._load = LoadMeter()
        cpus = len(os.sched_getaffinity(0))
        if (
            settings.pin
            and not site.cluster
            and max(site.slots, *(c.cores for c in configs)) > cpus
        ):
            self._console.warn(
                f"pin: this sweep may use {words.count(cpus, 'CPU')}, and keeps to those"
            )
        self._console.start_bar(self.progress)

    def _instances(self) -> str:
        searched, held_out = self._found.instances.searched, self._found.instances.held_out
        more = f" and {len(held_out):,} held out" if held_out else ""
        return words.count(len(searched), "instance") + more if searched else ""

    def progress(self) -> Progress:
        best, spent = self._writer.standings.best, self._clock.spent()
        elapse, fresh = self._elapse, self._done - self._resumed
        limits = [] if elapse is None else [elapse - spent]
        if (
            self._total
            and fresh
            and not (self._found.settings.race and self._found.settings.instances)
        ):
            limits.append((spent - self._began) / fresh * (self._total - self._done))
        leader = "none yet"
        if best:
            leader = f"{words.with_interval(self._objective, best.estimate or 0)[0]} ({best.id})"
        if best and self._objective.per_instance:
            leader = f"single config {leader}"
        left = min(limits, default=None)
        return Progress(
            self._done, self._total, leader, spent, left, elapse is not None and left == limits[0]
        )

    def row(self, row: Summary) -> None:
        """Show a row. Raises SweepError if the first configs all print nothing readable."""
        is_repeat = (
            bool(self._found.settings.instances or self._found.settings.race)
            and row.id in self._shown
        )
        self._shown.add(row.id)
        if not is_repeat:
            self._done += 1
        if self._total:
            self._done = min(self._done, self._total)
        # In a race over instances a row is decided many times: show a new best, and each doubling.
        is_news = row.id != self._best_shown[0] or len(row.instances) >= 2 * self._best_shown[1]
        if is_repeat and not (row is self._writer.standings.best and is_news):
            return
        if row is self._writer.standings.best:
            self._best_shown = row.id, len(row.instances)
        result, progress = self._result_of(row), self.progress()
        width = 2 * len(str(self._total or "")) + 1
        self._console.say(
            f"[{progress.position():>{width}}] {row.id}  {result:<24}  {progress.outlook()}"
        )
        self._check_fold(row)
        self._failures.row(row, is_last=self._done == self._total)

    def _result_of(self, row: Summary) -> str:
        """A row's figure, or why it has none."""
        instances = words.count(len(row.instances), "instance")
        if self._objective.per_instance and row.estimate is not None and len(row.instances) == 1:
            return f"{words.figure(self._objective, row.estimate)} on {row.instances[0]}"
        if row.standing is Standing.RACED and row.instances:
            result = f"behind after {instances}"  # its figure is not on the best's instances
        else:
            if row.level and not row.failed:
                result = f"ran at {self._found.settings.recipe.fidelity}={row.level}"
            elif row.estimate is None:
                result = self._writer.cause(row)
            else:
                result = words.figure(self._objective, row.estimate)
            if row.estimate is not None and row.instances:
                result += f" on {instances}"
        if row.outcome == "ok" and not (row.correct or row.level):
            result += f" ({row.status})"
        return result

    def _check_fold(self, row: Summary) -> None:
        if self._objective.uses_score and self._objective.fold == "representative" and row.correct:
            runs = self._writer.standings.runs[row.id].values()
            if len({(run.instance, run.score) for run in runs}) > max(len(row.instances), 1):
                self._writer.warn(
                    "scores vary between repetitions, and a row takes that of just one; "
                    "set fold: mean to use them all"
                )

    def batch_finished(self, is_search_cut_off: bool) -> None:
        if self._clock.spent() > self._load_checked + _LOAD_SECONDS:
            self.check_load()
        record = self._writer.standings.confirmation
        record = record if record and not record.is_outdated else None
        if record and is_search_cut_off and not self._has_told_end:
            self._has_told_end = True
            self._console.say("The search ends here, to leave time for fresh runs of the best.")
        if record and record.simplification and not self._is_simplifying:
            self._console.say(f"Simplifying: finding the changes of id {record.leader} that matter")
        self._is_simplifying = bool(record and record.simplification)
        if not record or record.done:
            return
        step = record.pick_from, record.leader if record.estimate_from else ""
        if step == self._step:
            return
        self._step = step
        if record.winners:
            self._console.say("Confirming: fresh runs of each instance's winner")
        elif record.estimate_from is None:
            if len(record.finalists) < 2:
                return
            finalists = words.listing(record.finalists, most=8)
            self._console.say(f"Confirming: new runs choose among ids {finalists}")
        else:
            self._console.say(f"Confirming: fresh runs of id {record.leader}")

    def check_load(self) -> None:
        self._load_checked = self._clock.spent()
        if self._load and (cores := self._load.heavy_load()):
            self._load = None
            settings = self._found.settings
            remedies = []
            if not settings.interleaved:
                remedies.append("order: interleaved")
            if not settings.confirm:
                remedies.append("confirm: true")
            otherwise = f", or use {' and '.join(remedies)}" if remedies else ""
            self._writer.warn(
                f"other processes kept {cores:.1f} of this machine's cores busy, which disturbs "
                f"times; stop them{otherwise}"
            )

    def cutoff(self, cutoff: Cutoff, launched: bool) -> None:
        settings, kept = self._found.settings, cutoff.margin + cutoff.reserved
        if cutoff.is_out_of_runs or self._elapse is None:
            self._writer.round.log(f"max_runs reached before id {cutoff.id}")
            self._console.say(f"'max_runs' is {settings.max_runs:,}, so nothing more starts.")
            return
        line = (
            f"anytime cutoff before id {cutoff.id}: spent={cutoff.spent:.2f}s "
            f"est={cutoff.estimate:.2f}s margin={round(kept, 2):g}s elapse={self._elapse:.2f}s"
        )
        if cutoff.margin > settings.margin:
            line += f" (the margin grew by {cutoff.margin - settings.margin:.2f}s, for closing)"
        if cutoff.reserved:
            line += f" ({cutoff.reserved:.2f}s of the margin are kept for fresh runs of the best)"
        self._writer.round.log(line)
        if launched and not self._has_told_end:
            self._console.say("The deadline is near, so nothing more starts.")
        if (
            settings.instances
            and not (settings.race or settings.per_instance)
            and not self._writer.standings.rows
        ):
            self._console.say(
                "No config has time for every instance. Set race: true to get a winner."
            )
        if launched:
            return
        needed = cutoff.spent + cutoff.estimate + kept
        advice = (
            f"Nothing was launched: id {cutoff.id} would fit with a deadline of {needed + 1:.0f}s."
        )
        if settings.cutoff == "strict" and cutoff.spent + kept <= (self._elapse or 0):
            advice += " If runs take less than 'budget', set cutoff: fill to use the time."
        self._console.say(advice)

    def stop_requested(self, seconds: float) -> None:
        rest = f"; the best configs get up to {words.duration(seconds)}" if seconds else ""
        line = f"stopping on request after {self._clock.spent():.1f}s{rest}"
        self._writer.round.log(line)
        self._console.say(line)

    def skipped(self, parts: list[str]) -> None:
        self._writer.warn(
            f"there was no time left for the sensitivity report's {' and '.join(parts)}. To add "
            f"them, run: {_report_command(self._writer.round)}"
        )

    def closing(self, claims: Claims) -> None:
        data, summary = claims.data, summarise(claims)
        if claims.drift.detected:
            data.round.log_once([drift_warning(claims)])
        if os.environ.get(JSON_VARIABLE):
            self._console.result(files.to_json(summary))
            return
        lines = summary_lines(summary, self._objective)
        lines.append(f"{data.round.name} {data.status}: {words.tally(summary)}")
        incumbent = self._writer.incumbent
        if (record := incumbent.read()) and not incumbent.is_from_here(record):
            lines.append(
                f"The incumbent stays {record['source_sweep']} id {record['id']}, "
                f"{record['objective']} {brief(value_of(record) or 0)}{words.staleness(record)}."
            )
        present = ", ".join(["results.csv", *report_names(self._objective)])
        lines.append(f"Files: {words.near(data.round.path)}/ ({present})")
        if record:
            lines.append(f"Incumbent: {words.near(incumbent.path)}")
        if data.is_out_of_runs:
            lines.append("With a higher 'max_runs', the same command goes on from here.")
        elif data.status != "complete":
            lines.append("The same command again goes on from here.")
        self._console.result("\n" + "\n".join(lines))

    def no_winner(self) -> str:
        return self._failures.no_winner()


def unfinished_reports(round_: Round) -> str:
    return (
        "there was no time left to finish the reports; all results are kept. To finish them, "
        f"run: {_report_command(round_)}"
    )


def _report_command(round_: Round) -> str:
    return f"snakesweep report {shlex.quote(words.near(round_.path))}"
