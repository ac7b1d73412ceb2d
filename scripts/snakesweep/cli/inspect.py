"""The commands that read a stored round: summary, incumbent, sensitivity and report."""

import gc
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

import click

from snakesweep.cli import options
from snakesweep.errors import SweepError
from snakesweep.records.numbers import brief
from snakesweep.records.objective import objective_named

if TYPE_CHECKING:
    from snakesweep.ledger.stored import RoundData


@click.command()
@click.argument(
    "path", metavar="ROUND_OR_RUN", type=click.Path(path_type=Path), default="sweeps/latest"
)
@options.objective
@click.option("--top", type=click.IntRange(min=0), default=10, help="How many configs to list.")
@options.as_json
def summary(path: Path, objective: str | None, top: int, as_json: bool) -> None:
    """Show a round's best configs, or one run's snapshot."""
    from snakesweep.analysis.answer import summarise
    from snakesweep.analysis.winner import Claims
    from snakesweep.report import verdict, words

    if (path / "meta.json").is_file():
        show_run(path, as_json)
        return
    data = _load(path, objective)
    found = summarise(Claims(data), top)
    if as_json:
        _print_json(found)
        return
    _say("\n".join(verdict.winner_lines(found, data.objective)) or "No config is correct.")
    _say(f"{data.round.name} {data.status}, {data.objective.name}: {words.tally(found)}")
    if found["top"]:
        from snakesweep.report.tables import show_top

        _say("")
        show_top(found, data.objective)


@click.command()
@options.round_argument
@options.objective
@click.option("--state", type=click.Path(path_type=Path), help="Its folder. Default: state.")
@options.as_json
def incumbent(round_path: Path, objective: str | None, state: Path | None, as_json: bool) -> None:
    """Offer a round's best to the incumbent, and show the incumbent."""
    from snakesweep.ledger.candidate import recipe_lines, value_of, winner_of
    from snakesweep.ledger.fingerprint import has_changed
    from snakesweep.ledger.incumbent import Incumbent
    from snakesweep.report import words

    data = _load(round_path, objective)
    state = state or Path(data.info.get("settings", {}).get("state", "state")).expanduser()
    holder = Incumbent(
        state, data.objective, data.round, data.info.get("uid"), _warn, data.info.get("terms")
    )
    best = winner_of(data)
    # A running sweep may have adopted a row since this round was read: trust what it wrote.
    backing = {row.id: row for row in [data.best()] if row} if data.later_runs else data.rows
    changed = holder.update(best, None if data.status == "running" else backing)
    record = holder.read()
    if record and has_changed(record.get("fingerprints", {}), Path.cwd()):
        record["stale"] = True
    if record is None:
        raise SweepError(
            f"there is no incumbent: no config is correct under {data.objective.name}. "
            f"`snakesweep summary {round_path}` shows why."
        )
    if as_json:
        _print_json(record)
        return
    if best and holder.is_from_here(record) and record["id"] == best["id"]:
        record = best | record  # runledger's record lacks the command and the thread count
    _say(
        f"Incumbent {'updated' if changed else 'unchanged'} ({record['objective']}): "
        f"{record['source_sweep']} id {record['id']}, "
        f"{words.figure(objective_named(record['objective']), value_of(record) or 0)}"
        f"{words.staleness(record)}\n" + "\n".join([*recipe_lines(record), str(holder.path)])
    )


@click.command()
@options.round_argument
@options.objective
@click.option("--pair", nargs=2, metavar="A B", help="Show the heatmap of two axes.")
@click.option(
    "--stat", type=click.Choice(["mean", "best", "worst"]), default="mean", help="For --pair."
)
@options.as_json
def sensitivity(
    round_path: Path, objective: str | None, pair: tuple[str, str] | None, stat: str, as_json: bool
) -> None:
    """Show which parameters mattered. Safe while the sweep runs."""
    from snakesweep.analysis.api import Analysis
    from snakesweep.report import tables

    analysis = Analysis(_load(round_path, objective))
    if pair:
        analysis.cells(*pair)  # refuses unknown axes
    if as_json:
        _print_json(
            {**analysis.json, "heatmaps": [analysis.pair(*pair)]} if pair else analysis.json
        )
        return
    report = analysis.json
    _say(
        f"{report['sweep']} {report['status']}, {report['objective']}: "
        f"{report['rows_analysed']:,} rows analysed, {report['rows_excluded']:,} excluded\n"
    )
    if pair:
        tables.show_heatmap(analysis, *pair, stat)
    else:
        tables.show_marginals(analysis)


@click.command()
@options.round_argument
@options.objective
@click.option("-o", "--out", type=click.Path(path_type=Path), help="Write only the page, here.")
def report(round_path: Path, objective: str | None, out: Path | None) -> None:
    """Write a round's reports again, from its stored rows."""
    from snakesweep.analysis.api import Analysis
    from snakesweep.analysis.leaderboard import leaderboard
    from snakesweep.ledger.files import write_atomic
    from snakesweep.report.page import render
    from snakesweep.report.publish import publish

    data = _load(round_path, objective)
    is_own = data.info.get("objective") == data.objective.name and data.status != "running"
    page = out or data.round.path / "report.html"
    try:
        if is_own and not out:
            publish(data)
        else:
            analysis = Analysis(data)
            write_atomic(
                page,
                render(analysis.claims, leaderboard(data), analysis.json, analysis, page.parent),
            )
    except OSError as error:
        raise SweepError(f"cannot write {page}: {error.strerror}. Name a place with -o.") from error
    _say(str(page))


def show_run(folder: Path, as_json: bool) -> None:
    from snakesweep.ledger.files import read_json
    from snakesweep.report import words

    meta = read_json(folder / "meta.json")
    if not meta or not {"outcome", "exit_code", "wall_sec", "command", "measure"} <= meta.keys():
        raise SweepError(f"{folder / 'meta.json'} is damaged. Measure that run again.")
    if as_json:
        _print_json(meta)
        return
    figures = {name: meta["measure"].get(name) for name in ("elapsed", "score", "correct")}
    figures |= meta["measure"].get("metrics", {})
    shown = [f"{n}={brief(value)}" for n, value in figures.items() if value is not None]
    lines = [
        f"{words.near(folder)}: {meta['outcome']}, exit {meta['exit_code']}, "
        f"wall {brief(meta['wall_sec'])} s",
        shlex.join(meta["command"]),
        *filter(None, [" ".join(shown), meta.get("detail")]),
    ]
    _say("\n  ".join(lines))


def _load(path: Path, objective: str | None) -> "RoundData":
    from snakesweep.ledger.stored import load_round

    gc.disable()  # a large round makes many objects and no garbage, and the command soon ends
    if not path.exists() and ("sweeps" / path).is_dir():  # a round's bare name
        path = "sweeps" / path
    data = load_round(path, objective_named(objective) if objective else None)
    for warning in data.warnings:
        _warn(warning)
    return data


def _print_json(content: object) -> None:
    from snakesweep.ledger.files import to_json

    click.echo(to_json(content), nl=False)


def _say(text: str) -> None:
    from snakesweep.report.console import printable

    click.echo(printable(text))


def _warn(text: str) -> None:
    click.echo(f"warning: {text}", err=True)
