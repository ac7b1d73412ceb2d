"""What a sweep tells its user about configs that fail."""

import re
from collections import Counter
from pathlib import Path

from snakesweep.drivers.round.writer import RoundWriter
from snakesweep.errors import SweepError
from snakesweep.model.plan import Standing
from snakesweep.report import words
from snakesweep.report.console import Console
from snakesweep.run.measure import reading_for
from snakesweep.run.variables import as_launched, shell_line
from snakesweep.settings.recipe import Recipe
from snakesweep.stats.claims.judgement import Judgement
from snakesweep.stats.fold import Summary
from snakesweep.store import files
from snakesweep.store.snapshots import last_words, log_end, telling_log

_UNREADABLE_IN_A_ROW = 5
_ALIKE = 10
#: For these, the cause in the row's own line says it all.
_NO_LOG = ("no-measurement", "missing-bin", "invalid-config")
#: Exit codes up to this one are how most programs say that they failed.
_LAST_USUAL_EXIT = 2


class FailureReporter:
    def __init__(self, recipe: Recipe, writer: RoundWriter, console: Console) -> None:
        self._recipe, self._writer, self._console = recipe, writer, console
        self._unreadable = 0
        self._shown: set[tuple[str, int]] = set()
        #: How often each failure was seen. None once there is nothing more to say about that.
        self._alike: Counter[tuple[str, int, str]] | None = Counter()

    def row(self, row: Summary, is_last: bool) -> None:
        """Raises SweepError when the first configs all print nothing that can be read."""
        if not row.failed:
            self._alike = None
            return
        if self._writer.standings.best:
            self._alike = None
        kind = row.status, row.exit_code
        if kind not in self._shown:
            self._shown.add(kind)
            if said := self._last_words(row):
                self._console.say(f"  {words.near(self._log(row))}: {said}")
        if self._alike is None:
            return
        self._unreadable += self._is_silent(row)
        if self._unreadable == _UNREADABLE_IN_A_ROW and not is_last:
            rows = self._writer.standings.rows.values()
            if all(other.status == "no-measurement" for other in rows):
                raise SweepError(self._nothing_readable(row))
        said = self._last_words(row)
        failure = (*kind, self._without_values(said, row))
        self._alike[failure] += 1
        if self._alike[failure] == _ALIKE:
            self._alike = None
            cause = ": ".join(filter(None, [self._writer.cause(row), said]))
            self._writer.warn(
                f"{_ALIKE} configs failed alike and none has succeeded, so the mistake looks "
                f"common to all ({cause}). Stop with Ctrl-C, and try: {self._command(row)}"
            )

    def no_winner(self) -> str:
        rows = self._writer.standings.rows.values()
        if (
            any(row.standing is Standing.OVER_LIMIT for row in rows)
            or Judgement(self._writer.standings.evidence()).over_limit
        ):
            return "no config meets 'require'. Loosen it and rerun: nothing is measured again."
        if all(row.correct for row in rows):
            return "every finalist failed in confirmation. errors.log names the runs."
        first = next(row for row in rows if not row.correct)
        if self._is_silent(first):
            return self._nothing_readable(first)
        kinds = ",".join(dict.fromkeys(row.status for row in rows))
        log = self._log(first)
        said = log_end(log).strip().split("\n")[-3:]
        return "\n  ".join(
            [
                f"no config was correct. Id {first.id} gave {self._writer.cause(first)}.",
                f"command: {self._command(first)}",
                f"{words.near(log)}:",
                *(f"  {line[:200]}" for line in said if line),
                *self._hints(first),
                f"If the cause lay outside the settings, rerun with --config retry={kinds}",
            ]
        )

    def _hints(self, row: Summary) -> list[str]:
        if self._meta(row).get("detail", "").startswith("the service"):
            return [f"service: {shell_line(self._meta(row)['service'])}"]
        code = row.exit_code
        if row.status == "failed" and code > _LAST_USUAL_EXIT and not self._last_words(row):
            return [f"If exit code {code} means success, set ok_exit: [0, {code}]."]
        return []

    def _folder(self, row: Summary) -> Path:
        return self._writer.round.snapshots.path / row.run_id

    def _meta(self, row: Summary) -> files.Json:
        return as_launched(files.read_json(self._folder(row) / "meta.json") or {})

    def _command(self, row: Summary) -> str:
        return shell_line(self._meta(row).get("command", []))

    def _log(self, row: Summary) -> Path:
        return telling_log(self._folder(row))

    def _last_words(self, row: Summary) -> str:
        return "" if row.status in _NO_LOG else last_words(self._folder(row))

    def _without_values(self, said: str, row: Summary) -> str:
        """Messages that differ only in the config that they quote are alike."""
        own = set(re.findall(r"\w+", self._writer.standings.configs[row.id].args))
        return " ".join(w for w in re.findall(r"\w+", said) if w not in own and w.isalpha())

    def _is_silent(self, row: Summary) -> bool:
        """Whether the run gave no report, as opposed to one with a bad figure."""
        return row.status == "no-measurement" and (
            self._writer.cause(row) == row.status
            or self._lacks_metric(row)
            or not self._meta(row).get("measure", {}).get("found", True)
        )

    def _lacks_metric(self, row: Summary) -> bool:
        return "it has no metric" in self._writer.cause(row)

    def _nothing_readable(self, row: Summary) -> str:
        if self._lacks_metric(row):
            cause = self._writer.cause(row).partition(": ")[2]
            return f"id {row.id} ran, but {cause} Mend the name and rerun: the runs are kept."
        hint = reading_for(self._recipe.measure).advice()
        if detail := self._meta(row).get("detail"):
            hint = f"no result: {detail}"
        elif self._recipe.check:
            hint += (
                ". 'check' runs after the result is read: if it is what gives the result, "
                "make it the setting 'judge'"
            )
        return (
            f"the first configs exited 0 but gave {hint}.\n  command: {self._command(row)}\n"
            f"  its output: {words.near(self._folder(row))}/stdout.txt and stderr.txt"
        )
