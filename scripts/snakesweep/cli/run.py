"""`snakesweep run`: one snapshot, outside any sweep."""

import itertools
import os
import time
from pathlib import Path

import click

from snakesweep.cli import options
from snakesweep.errors import SweepError


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("command", nargs=-1, required=True, metavar="-- CMD...")
@click.option("--out", default="runs", show_default=True, help="The folder for snapshots.")
@click.option("--name", default="run", help="Part of the snapshot's name.")
@click.option("--timeout", metavar="TIME", help="Kill it after this: 90, 30m, 2h.")
@click.option("--input", "stdin", type=click.Path(exists=True, dir_okay=False), help="Its stdin.")
@click.option("--env", multiple=True, metavar="NAME=VALUE", help="Set a variable.")
@click.option("--cwd", type=click.Path(exists=True, file_okay=False), help="Where it runs.")
@click.option("--tag", multiple=True, metavar="NAME=VALUE", help="A note for meta.json.")
@click.option("--measure", default="tune-line", help="tune-line, wall, json:PATH or file:PATH.")
@options.as_json
def run(
    command: tuple[str, ...],
    out: str,
    name: str,
    timeout: str | None,
    stdin: str | None,
    env: tuple[str, ...],
    cwd: str | None,
    tag: tuple[str, ...],
    measure: str,
    as_json: bool,
) -> None:
    """Run CMD once and keep a snapshot of it. Exits as CMD does."""
    from snakesweep.cli.summary import show_run
    from snakesweep.run.pool import RunnerPool
    from snakesweep.run.spec import RunSpec
    from snakesweep.run.variables import joined
    from snakesweep.settings.forms import parse_duration
    from snakesweep.settings.measure_reader import parse_measure
    from snakesweep.settings.template import fill, fill_text
    from snakesweep.store.info import git_state

    seconds = parse_duration(timeout) if timeout else None
    if timeout and (seconds is None or seconds <= 0):
        raise SweepError(f"--timeout cannot be '{timeout}'. Give a duration such as 90, 30m or 2h.")
    variables, tags = options.assignments("--env", env), options.assignments("--tag", tag)
    reading, place = parse_measure(measure), Path(cwd or ".").absolute()
    folder = _new_folder(Path(out).absolute(), name)
    values = {"run_dir": str(folder)}
    if "path" in reading:
        reading["path"] = joined(place, fill_text(reading["path"], values))
    spec = RunSpec(
        folder=str(folder),
        name=name,
        argv=fill(command, values),
        cwd=str(place),
        env=variables,
        stdin=stdin and os.path.abspath(stdin),
        measure=reading,
        timeout=seconds,
        tags=tags,
        git=git_state(place),
    )
    pool = RunnerPool()
    try:
        meta = pool.run(spec)
    finally:
        pool.stop()
    if meta is None:
        raise SweepError(f"the run was stopped from outside. Its output so far is in {folder}.")
    show_run(folder, as_json)
    raise SystemExit(meta["exit_code"])


def _new_folder(out: Path, name: str) -> Path:
    from snakesweep.model.config import run_name
    from snakesweep.model.plan import PlannedRun

    out.mkdir(parents=True, exist_ok=True)
    stem = f"{time.strftime('%Y%m%d-%H%M%S')}_{name}"
    folders = (out / run_name(PlannedRun(stem, number)) for number in itertools.count(1))
    while True:
        try:
            (folder := next(folders)).mkdir()
        except FileExistsError:
            continue
        return folder
