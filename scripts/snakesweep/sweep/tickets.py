"""Writing the tickets for a round's runs and builds."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from snakesweep.execution.ticket import Refusal, Ticket
from snakesweep.ledger.files import Json, read_json, tail
from snakesweep.records.arguments import read_parameters
from snakesweep.records.config import Config, Value, as_text, run_name
from snakesweep.settings.recipe import InvalidConfig
from snakesweep.settings.template import fill, fill_text
from snakesweep.sweep.survey import Survey


class Tickets:
    def __init__(self, survey: Survey, ids: Iterable[str]) -> None:
        self._settings, self._round, self._prints = survey.settings, survey.round, survey.prints
        self._recipe = survey.settings.recipe
        spellings = Counter(map(str.casefold, ids))
        self._clashing = {folded for folded, count in spellings.items() if count > 1}
        self.git: Json = {}

    def run_name(self, config: Config, rep: int) -> str:
        return run_name(config.id, rep, clashes=config.id.casefold() in self._clashing)

    def run(self, config: Config, rep: int) -> Ticket:
        settings, recipe = self._settings, self._recipe
        folder = self._round.snapshots.path / self.run_name(config, rep)
        values = self._values(config, rep=str(rep), run_dir=str(folder))
        measure = recipe.measure.copy()
        if "path" in measure:
            measure["path"] = os.path.join(settings.cwd, fill_text(measure["path"], values))
        params = config.params if config.params is not None else read_parameters([config.args])[0]
        ticket = Ticket(
            folder=str(folder),
            name=config.id,
            rep=rep,
            argv=[],
            cwd=str(settings.cwd),
            env=recipe.environment(values),
            ranks=config.ranks,
            omp=config.omp,
            stdin=str(settings.stdin) if settings.stdin else None,
            warmup=settings.warmup,
            check=fill(recipe.check, values),
            measure=measure,
            timeout=settings.timeout,
            tags={n: "true" if isinstance(v, bool) else as_text(v) for n, v in params.items()},
            git=self.git,
        )
        try:
            ticket["argv"] = recipe.argv(config, values)
        except InvalidConfig as fault:
            ticket["refusal"] = Refusal(outcome="invalid-config", exit_code=2, detail=str(fault))
        else:
            if refusal := self._failed_build(config):
                ticket["refusal"] = refusal
        return ticket

    def build(self, config: Config) -> Ticket:
        folder, values = self._build_folder(config), self._values(config)
        assert folder
        return Ticket(
            folder=str(folder),
            name=folder.name,
            argv=fill(self._recipe.build, values),
            cwd=str(self._settings.cwd),
            env=self._recipe.build_environment(values),
            measure={"kind": "wall"},
            timeout=None,
            needs=[as_text(values["build_dir"])],
        )

    def files(self, ticket: Ticket) -> Iterator[str]:
        """Labels of the files whose content decides what a ticket does."""
        is_build = "rep" not in ticket
        inside = self._prints.label(self._round.path) + os.sep
        commands = [ticket["argv"], ticket.get("check", [])]
        if launcher := 0 if is_build else len(self._recipe.launcher):
            commands.append(ticket["argv"][launcher:])  # the program may be a name on PATH
        for argv in commands:
            labels = self._prints.programs(
                argv, self._settings.cwd, ticket["env"].get("PATH"), sources=is_build
            )
            yield from (label for label in labels if not label.startswith(inside))

    def _values(self, config: Config, **late: str) -> dict[str, Value]:
        if folder := self._build_folder(config):
            late["build_dir"] = str(folder / "out")
        return self._recipe.values(config, **late)

    def _build_folder(self, config: Config) -> Path | None:
        key = self._recipe.build_key(config)
        return self._round.builds / key if key else None

    def _failed_build(self, config: Config) -> Refusal | None:
        folder = self._build_folder(config)
        meta = read_json(folder / "meta.json") if folder else None
        if not folder or not meta or not meta["exit_code"]:
            return None
        return Refusal(
            outcome="build-failed",
            exit_code=meta["exit_code"],
            detail=f"{meta['detail']}; the build's log is in builds/{folder.name}",
            log=tail(folder / "stdout.txt") + tail(folder / "stderr.txt"),
        )
