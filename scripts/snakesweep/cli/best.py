"""`snakesweep best`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from snakesweep.cli import options, output
from snakesweep.errors import SweepError

if TYPE_CHECKING:
    from snakesweep.store.stored import RoundData

Record = dict[str, Any]


@click.command()
@options.round_argument
@options.objective
@click.option("--instance", metavar="X", help="Under per_instance: print this instance's winner.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["shell", "args", "env", "json", "diff"], case_sensitive=False),
    default="shell",
    show_default=True,
)
def best(round_path: Path, objective: str | None, instance: str | None, form: str) -> None:
    """Print a round's winner, ready to paste.

    The shell form builds it, writes its input files and runs it, in new temporary folders.
    """
    data = output.load(round_path, objective)
    record = _winner(data) if instance is None else _winner_on(data, instance)
    if form == "json":
        output.print_json(record)
        return
    text = _changes(data, record, instance) if form == "diff" else _command(data, record, form)
    click.echo(text.encode(errors="surrogateescape"), nl=False)


def _winner(data: "RoundData") -> Record:
    from snakesweep.analysis.answer import summarise
    from snakesweep.analysis.claims import Claims
    from snakesweep.report import verdict
    from snakesweep.stats.claims.judgement import Advice
    from snakesweep.store.candidate import winner_of

    if data.info.per_instance:
        click.echo("note: this is the best single config; --instance X gives X's own.", err=True)
    if not (record := winner_of(data)):
        raise SweepError(f"{data.round.name} has no winner. `snakesweep summary` shows why.")
    if data.info.baseline and (claims := Claims(data)).advice != Advice.SWITCH:
        click.echo(verdict.advice(summarise(claims)), err=True)
    elif unreadable := data.judgement.unreadable:
        click.echo(
            f"note: id {unreadable[0].id} could be better; its figure was not read.", err=True
        )
    return record


def _winner_on(data: "RoundData", asked: str) -> Record:
    from snakesweep.analysis.winners import Winners
    from snakesweep.model.numbers import parse_number
    from snakesweep.stats.claims.judgement import Advice
    from snakesweep.store.candidate import candidate

    winner = Winners(data).of(asked)
    if parse_number(winner.instance) not in (None, parse_number(asked)):
        click.echo(
            f"note: {asked} was not run. This is the winner of the nearest, {winner.instance}.",
            err=True,
        )
    if not (row := winner.row):
        raise SweepError(f"no config has worked on {winner.instance}. See `snakesweep summary`.")
    if winner.advice is Advice.KEEP:
        click.echo(
            f"Keep the baseline: no other is shown to beat it on {winner.instance}.", err=True
        )
    elif winner.advice is Advice.UNDECIDED:
        click.echo(f"Undecided: its gain on {winner.instance} is not shown.", err=True)
    record = candidate(data.round, data.info, data.configs[row.id], row, data.objective)
    return record | {"instance": winner.instance, "advice": winner.advice and winner.advice.value}


def _changes(data: "RoundData", record: Record, instance: str | None) -> str:
    from snakesweep.analysis.claims import Claims
    from snakesweep.analysis.worth import changed_values
    from snakesweep.report import verdict

    if data.info.baseline not in data.configs:
        raise SweepError(
            f"{data.round.name} has no baseline to differ from. Set 'baseline', and rerun."
        )
    found = Claims(data).changes if instance is None else changed_values(data, record["id"])
    return "".join(f"{line}\n" for line in verdict.change_lines(found or [], len(found or [])))


def _command(data: "RoundData", record: Record, form: str) -> str:
    from snakesweep.run.variables import quoted, shell_line
    from snakesweep.settings.recipe import Recipe
    from snakesweep.store import shell

    if data.info.is_study:
        return f"{record['args']}\n"
    if form == "shell":
        return shell.shell_script(record, data.round.snapshots.path / record["source_run"])
    if form == "env":
        return "".join(f"{n}={quoted(v)}\n" for n, v in shell.variables_of(record).items())
    # With no `args`, the parameters are in the command itself, or in the build's.
    recipe, config = Recipe.from_json(data.info.recipe), data.configs[record["id"]]
    is_inline = not (record["args"] or recipe.args or data.info.settings.get("launcher"))
    own = record["args"] or shell_line(recipe.build_arguments(config))
    return f"{shell.arguments(record) if is_inline and not own else own}\n"
