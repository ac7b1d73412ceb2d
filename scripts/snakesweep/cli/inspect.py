"""The commands that read a stored round: incumbent, sensitivity and report."""

from pathlib import Path

import click

from snakesweep.cli import options, output
from snakesweep.errors import SweepError
from snakesweep.model.objective import objective_named


@click.command()
@options.round_argument
@options.objective
@click.option("--state", type=click.Path(path_type=Path), help="Its folder. Default: state.")
@options.as_json
def incumbent(round_path: Path, objective: str | None, state: Path | None, as_json: bool) -> None:
    """Offer a round's best to the incumbent, and show the incumbent."""
    from snakesweep.report import words
    from snakesweep.store.candidate import value_of, winner_of
    from snakesweep.store.fingerprint import changed_variable, has_changed
    from snakesweep.store.incumbent import Incumbent
    from snakesweep.store.shell import recipe_lines

    data = output.load(round_path, objective)
    state = state or Path(data.info.settings.get("state", "state")).expanduser()
    holder = Incumbent(
        state, data.objective, data.round, data.info.uid, output.warn, data.info.terms
    )
    best = winner_of(data)
    # A running sweep may have adopted a row since this round was read: trust what it wrote.
    backing = {row.id: row for row in [data.best()] if row} if data.later_runs else data.rows
    changed = holder.update(best, None if data.status == "running" else backing)
    record = holder.read()
    if record and (
        has_changed(record.get("fingerprints", {}), Path.cwd())
        or changed_variable(record.get("variables", {}))
    ):
        record["stale"] = True
    if record is None:
        raise SweepError(
            f"there is no incumbent: no config is correct under {data.objective.name}. "
            f"`snakesweep summary {round_path}` shows why."
        )
    if as_json:
        output.print_json(record)
        return
    if best and holder.is_from_here(record) and record["id"] == best["id"]:
        record = best | record  # runledger's record lacks the command and the thread count
    output.say(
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

    analysis = Analysis(output.load(round_path, objective))
    if pair:
        analysis.cells(*pair)  # refuses unknown axes
    if as_json:
        output.print_json(
            {**analysis.json, "heatmaps": [analysis.pair(*pair)]} if pair else analysis.json
        )
        return
    report = analysis.json
    output.say(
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
    from snakesweep.report.page import render
    from snakesweep.report.publish import publish
    from snakesweep.store.files import write_atomic

    data = output.load(round_path, objective)
    is_own = data.info.objective == data.objective.name and data.status != "running"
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
    output.say(str(page))
