"""A winner's record as commands for a shell. None of them writes in a snapshot."""

import os
import re
import shlex
from collections.abc import Iterable, Mapping
from pathlib import Path

from snakesweep.ledger.files import Json, read_json
from snakesweep.ledger.moved import relocated
from snakesweep.records.arguments import loose_words


class _Words:
    """Quotes words, with a shell variable in place of each of some folders."""

    def __init__(self, variables: Mapping[str, str]) -> None:
        self._names = {folder: name for name, folder in variables.items() if folder}
        self._folder = re.compile(f"({'|'.join(map(re.escape, self._names)) or '(?!)'})")
        self.used: dict[str, None] = {}

    def word(self, text: str) -> str:
        parts = [part for part in self._folder.split(text) if part] or [""]
        self.used.update(dict.fromkeys(self._names[p] for p in parts if p in self._names))
        return "".join(
            f'"${self._names[p]}"' if p in self._names else shlex.quote(p) for p in parts
        )

    def command(self, argv: Iterable[str], variables: Mapping[str, str]) -> str:
        assignments = (f"{name}={self.word(value)}" for name, value in variables.items())
        return " ".join([*assignments, *map(self.word, argv)])

    def run(self, record: Json) -> str:
        if record.get("command") == []:  # a study's, which has only its values
            return str(record["args"])
        argv = record.get("command") or [record["bin"], *loose_words(record["args"])]
        line = self.command([*(record.get("conda") or ()), *argv], variables_of(record))
        return line + (f" < {self.word(record['stdin'])}" if record.get("stdin") else "")


def variables_of(record: Json) -> dict[str, str]:
    """runledger's records name no thread count."""
    threads = {"OMP_NUM_THREADS": str(record["omp"])} if "omp" in record else {}
    return {**threads, **record.get("env", {})}


def command_line(record: Json) -> str:
    """One line, for the working directory. Where it used `{run_dir}`, it gets a new folder."""
    folder = _run_dir(record)
    words = _Words({"run_dir": folder})
    line = words.run(record)
    if record.get("elsewhere"):
        line = f"(cd {words.word(record['cwd'])} && {line})"
    if not words.used:
        return line
    tops = dict.fromkeys(name.partition("/")[0] for name in record.get("files", ()))
    inputs = shlex.join(f"{folder}/{name}" for name in tops)
    steps = ["run_dir=$(mktemp -d)", inputs and f'cp -r {inputs} "$run_dir"']
    return " && ".join(filter(None, [*steps, *_folder_steps(record, words), line]))


def _folder_steps(record: Json, words: _Words) -> list[str]:
    """The links and the folders that the run's own folder needs."""
    folder = _run_dir(record)
    links = [
        ["ln", "-s", target, f"{folder}/{name}"] for name, target in record.get("links", {}).items()
    ]
    made = [["mkdir", "-p", path] for path in record.get("needs", ())]
    return [words.command(step, {}) for step in (*links, *made)]


def earlier_steps(record: Json) -> dict[str, str]:
    """By their settings' names, the commands that come before the run."""
    words = _Words({"run_dir": _run_dir(record)})
    return {
        key: words.command(record[key], {}) for key in ("prepare", "service") if record.get(key)
    }


def arguments(record: Json) -> str:
    """All words after the program. `{run_dir}` stays a shell variable."""
    return _Words({"run_dir": _run_dir(record)}).command(record["command"][1:], {})


def recipe_lines(record: Json, shown_lines: int = 12) -> list[str]:
    """All that it takes to get the record's result again, for the console."""
    lines = [f"build: {shlex.join(record['build'])}"] if record.get("build") else []
    for name, text in record.get("files", {}).items():
        content = text.splitlines()
        more = [f"({len(content) - shown_lines:,} more lines)"] * (len(content) > shown_lines)
        lines += [f"file {name}:", *(f"  {line}" for line in [*content[:shown_lines], *more])]
    lines += [f"{name}: {line}" for name, line in earlier_steps(record).items()]
    lines.append("run: " * bool(lines) + command_line(record))
    lines += ["`snakesweep best` prints these steps as one script."] * ("service" in record)
    return [f"  {line}" for line in lines]


def shell_script(record: Json, snapshot: Path, build: Path | None) -> str:
    """It builds, writes the input files and runs, in new folders. `build` is a snapshot too."""
    meta = read_json(snapshot / "meta.json") or {}
    built = (read_json(build / "meta.json") if build else None) or {}
    built = relocated(built, built.get("run_dir"), build) if build else built
    build_dir = (
        str(Path(_run_dir(record)).parent.parent / "builds" / build.name / "out") if build else ""
    )
    words = _Words({"run_dir": _run_dir(record), "build_dir": build_dir})
    within, steps = record.get("conda") or (), []
    if built:
        steps += [f"cd {words.word(built['cwd'])}"]
        if built.get("prepare"):  # it checks a git revision out
            steps += [
                words.command(
                    [w for w in built["prepare"] if "GIT_INDEX_FILE=" not in w][1:],
                    {"GIT_INDEX_FILE": f"{build_dir}.index"},
                )
            ]
        steps += [words.command([*within, *built["command"]], built["env"]) + " >&2"]
    for name in record.get("files", ()):
        target = f"{_run_dir(record)}/{name}"
        text = (snapshot / name).read_bytes().decode(errors="surrogateescape")
        steps += [f"mkdir -p {words.word(os.path.dirname(target))}"] * ("/" in name)
        steps.append(f"printf %s {words.word(text)} > {words.word(target)}")
    steps += _folder_steps(record, words)
    steps += [f"cd {words.word(record['cwd'])}"] if record.get("cwd") else []
    prepare, start, ready = (
        record.get(key) and words.command([*within, *record[key]], variables_of(record))
        for key in ("prepare", "service", "ready")
    )
    before = [f"{prepare} >&2"] if prepare else []
    if start:
        served = [f"{{ setsid env {start} >&2 & }}", "trap 'kill -TERM -$! 2>/dev/null' EXIT"]
        served.append(
            f"until {ready} >/dev/null 2>&1; do kill -0 $! || exit; sleep 0.1; done"
            if ready
            else "sleep 1"
        )
        before = [*served, *before] if meta.get("prepares_service") else [*before, *served]
    steps += before
    steps.append(words.run(record))
    folders = [f"{name}=$(mktemp -d)" for name in words.used]
    folders += ['echo "it works in $run_dir" >&2'] * ("run_dir" in words.used)
    return "(\n" + " &&\n".join([*folders, *steps]) + "\n)\n"


def _run_dir(record: Json) -> str:
    """As the command has it. Records that lack it are searched for their snapshot's name."""
    if record.get("run_dir") or "source_run" not in record:
        return str(record.get("run_dir") or "")
    end = f"/{record['source_sweep']}/runs/{record['source_run']}"
    texts = [*(record.get("command") or ()), *record.get("env", {}).values()]
    start = re.escape(record.get("cwd") or "")
    found = (re.search(rf"(?:{start})?(?:/[^\s=:,'\"]*?)?{re.escape(end)}", text) for text in texts)
    return next((match[0] for match in found if match), "")
