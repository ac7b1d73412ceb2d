"""A winner's record as commands for a shell. Each works in new folders, and not in the round."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from snakesweep.model.arguments import loose_words
from snakesweep.run.variables import as_launched, names_in, quoted
from snakesweep.store import migration
from snakesweep.store.files import Json

_SHOWN_LINES = 12


class _Script:
    """The steps of a record, with a shell variable in place of each of its own folders.

    Unless it `builds`, it uses the round's build.
    """

    def __init__(self, record: Json, *, builds: bool = False) -> None:
        self._record = record = as_launched(record)
        self._run_dir, self._build = migration.run_dir(record), record.get("built") or {}
        folders = {self._run_dir: "run_dir"}
        if builds:
            folders[self._build.get("folder", "")] = "build_dir"
            # A build may write among the frozen sources that it is given.
            self._frozen = str(Path(self._run_dir).parent.parent / "frozen")
            if any(self._frozen in word for word in record.get("build") or ()):
                folders[self._frozen] = "frozen"
        self._names = {folder: name for folder, name in folders.items() if folder}
        self._folder = re.compile(f"({'|'.join(map(re.escape, self._names)) or '(?!)'})")
        self._used: dict[str, None] = {}

    @property
    def uses_run_dir(self) -> bool:
        return "run_dir" in self._used

    def word(self, text: str) -> str:
        parts = [part for part in self._folder.split(text) if part] or [""]
        self._used.update(dict.fromkeys(self._names[p] for p in parts if p in self._names))
        return "".join(f'"${self._names[p]}"' if p in self._names else quoted(p) for p in parts)

    def command(self, argv: Iterable[str], variables: Mapping[str, str]) -> str:
        assignments = (f"{name}={self.word(value)}" for name, value in variables.items())
        return " ".join([*assignments, *map(self.word, argv)])

    def new_folders(self) -> list[str]:
        """The steps that make the folders which the steps so far have named."""
        steps = [f"{name}=$(mktemp -d)" for name in self._used]
        if "frozen" in self._used:
            steps.append(f'cp -a {quoted(self._frozen)}/. "$frozen"')
        return steps

    def build(self) -> list[str]:
        steps = [f"cd {self.word(self._build['cwd'])}"] if self._build else []
        if checkout := self._build.get("checkout"):
            steps.append(self.command(checkout, {}))
        if argv := self._record.get("build"):
            steps.append(self._in_environment(argv, self._build.get("env", {})) + " >&2")
        return steps

    def inputs(self, snapshot: Path | None = None) -> list[str]:
        """The steps that fill the run's folder. With `snapshot`, they hold each file's text."""
        steps = []
        for name, text in self._record.get("files", {}).items():
            stored = f"{self._run_dir}/{name}"
            if "/" in name:
                steps.append(f"mkdir -p {self.word(os.path.dirname(stored))}")
            if snapshot and not names_in(text):  # the record's text lacks bytes that are no UTF-8
                text = (snapshot / name).read_bytes().decode(errors="surrogateescape")
            if snapshot:
                steps.append(f"printf %s {self.word(text)} > {self.word(stored)}")
            elif names_in(text):
                lines = self.command(text.removesuffix("\n").split("\n"), {})
                steps.append(f"printf '%s\\n' {lines} > {self.word(stored)}")
            else:
                steps.append(f"cp {quoted(stored)} {self.word(stored)}")
        for name, target in self._record.get("links", {}).items():
            steps.append(self.command(["ln", "-s", target, f"{self._run_dir}/{name}"], {}))
        needed = self._record.get("needs", ())
        return steps + [self.command(["mkdir", "-p", path], {}) for path in needed]

    def enter(self) -> list[str]:
        return [f"cd {self.word(self._record['cwd'])}"] if self._record.get("cwd") else []

    def up_to(self, last: str) -> list[str]:
        """The steps of a run as far as `last`, which is `prepare`, `service` or `command`."""
        record, order = self._record, ["prepare", "service", "command"]
        if record.get("prepares_service"):
            order = ["service", "prepare", "command"]
        steps = []
        for key in filter(record.get, order[: order.index(last)]):
            steps += self._in_background() if key == "service" else [f"{self._step(key)} >&2"]
        return [*steps, self._run() if last == "command" else self._step(last)]

    def _run(self) -> str:
        record = self._record
        if record.get("command") == []:  # a study's, which has only its values
            return str(record["args"])
        argv = record.get("command") or [record["bin"], *loose_words(record["args"])]
        line = self._in_environment(argv, _shown_variables(record))
        return line + (f" < {self.word(record['stdin'])}" if record.get("stdin") else "")

    def _in_background(self) -> list[str]:
        """The steps that start the service, wait for it, and end it with the shell."""
        wait = "sleep 1"
        if self._record.get("ready"):
            ready = self._step("ready")
            wait = f"until {ready} >/dev/null 2>&1; do kill -0 $! || exit; sleep 0.1; done"
        start = f"{{ setsid env {self._step('service')} >&2 & }}"
        return [start, "trap 'kill -TERM -$! 2>/dev/null' EXIT", wait]

    def _step(self, key: str) -> str:
        return self._in_environment(self._record[key], _shown_variables(self._record))

    def _in_environment(self, argv: Iterable[str], variables: Mapping[str, str]) -> str:
        return self.command([*(self._record.get("conda") or ()), *argv], variables)


def variables_of(record: Json) -> dict[str, str]:
    """runledger's records name no thread count."""
    threads = {"OMP_NUM_THREADS": str(record["omp"])} if "omp" in record else {}
    return {**threads, **as_launched(record).get("env", {})}


def _shown_variables(record: Json) -> dict[str, str]:
    if record.get("omp_is_idle"):
        return dict(as_launched(record).get("env", {}))
    return variables_of(record)


def command_line(record: Json, last: str = "command", *, anywhere: bool = False) -> str:
    """One line that takes a run as far as the step `last`, with the round's build.

    It is for the working directory, unless it is to run `anywhere`.
    """
    script = _Script(record)
    entering = script.enter() if anywhere or record.get("elsewhere") else []
    steps = [*entering, *script.up_to(last)]
    line = f"({' && '.join(steps)})" if steps[1:] else steps[0]
    inputs = script.inputs() if script.uses_run_dir else []
    return " && ".join([*script.new_folders(), *inputs, line])


def step_lines(record: Json, *, anywhere: bool = False) -> dict[str, str]:
    """A line for each of `build`, `prepare`, `service` and `command` that the record has."""
    lines = {}
    if record.get("build") and record.get("built"):
        script = _Script(record, builds=True)
        steps = " && ".join(script.build())
        lines["build"] = " && ".join([*script.new_folders(), f"({steps})"])
    for key in filter(record.get, ("prepare", "service")):
        lines[key] = command_line(record, key, anywhere=anywhere)
    return lines | {"command": command_line(record, anywhere=anywhere)}


def arguments(record: Json) -> str:
    """All words after the program. `{run_dir}` stays a shell variable."""
    return _Script(record).command(as_launched(record)["command"][1:], {})


def recipe_lines(record: Json) -> list[str]:
    """All that it takes to get the record's result again, for the console."""
    steps = step_lines(record)
    lines = [f"build: {steps['build']}"] if "build" in steps else []
    for name, text in record.get("files", {}).items():
        content = text.splitlines()
        lines += [f"file {name}:", *(f"  {line}" for line in content[:_SHOWN_LINES])]
        if len(content) > _SHOWN_LINES:
            lines.append(f"  ({len(content) - _SHOWN_LINES:,} more lines)")
    lines += [f"{key}: {steps[key]}" for key in ("prepare", "service") if key in steps]
    lines.append(f"run: {steps['command']}" if lines else steps["command"])
    return [f"  {line}" for line in lines]


def shell_script(record: Json, snapshot: Path) -> str:
    """A script that builds, writes the input files and runs, in new folders."""
    script = _Script(record, builds=True)
    steps = [*script.build(), *script.inputs(snapshot), *script.enter(), *script.up_to("command")]
    opening = script.new_folders()
    if script.uses_run_dir:
        opening.append('echo "it works in $run_dir" >&2')
    return "(\n" + " &&\n".join([*opening, *steps]) + "\n)\n"
