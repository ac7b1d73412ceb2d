"""`snakesweep compare`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

import click

from snakesweep.cli import options, output
from snakesweep.errors import SweepError

if TYPE_CHECKING:
    from snakesweep.analysis.comparison import Comparison
    from snakesweep.analysis.side import Side

_FLAG = "--fail-if-worse"


class _WithOptionalShare(click.Command):
    """The share may be left out anywhere, also just before a round's name."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        following = [*args[1:], ""]
        args = [
            f"{_FLAG}=" if word == _FLAG and not re.fullmatch(r"[\d.]+ ?%?", after) else word
            for word, after in zip(args, following, strict=False)
        ]
        return super().parse_args(ctx, args)


@click.command(cls=_WithOptionalShare)
@click.argument("a")
@click.argument("b")
@options.objective
@click.option(
    _FLAG,
    "tolerated",
    metavar="[5%]",
    help="Exit 0 if B's loss is shown to be under this, 1 if it is worse, else 2.",
)
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "markdown", "json"], case_sensitive=False),
    default="text",
    help="markdown suits a pull request or a job summary.",
)
@options.as_json
def compare(
    a: str, b: str, objective: str | None, tolerated: str | None, form: str, as_json: bool
) -> None:
    """Say whether B is better than A, by how much and how surely.

    \b
    Each is a round, which stands for its winner; or a config of the latest round,
    by its id or its values; or ROUND:CONFIG:
      snakesweep compare round-001 round-002
      snakesweep compare latest:000 latest:017
      snakesweep compare rev=main rev=HEAD
    """
    from snakesweep.analysis.comparison import Comparison
    from snakesweep.report.compare_text import comparison_lines, markdown_lines

    share = re.fullmatch(r"(\d+\.?\d*|\.\d+) ?%|0", tolerated or "0")
    if not share:
        raise click.BadParameter(f"'{tolerated}' is no share such as 5%.", param_hint=_FLAG)
    found = Comparison(_side(a, objective), _side(b, objective))
    if (
        found.is_itself
        and a != b
        and "=" in a
        and "=" in b
        and found.a.data.info.recipe.get("revision")
    ):
        click.echo(f"note: {a} and {b} are the same commit, so nothing has changed.", err=True)
    elif tolerated is not None and found.is_itself:
        raise SweepError(
            f"{a} and {b} are both id {found.a.id}, so the gate would always pass. "
            "Name each config by its id or its values, as in latest:000 latest:001."
        )
    tolerance = None
    if tolerated is not None:
        tolerance = float(share[1] or 0) / 100 if tolerated else found.b.data.objective.tolerance
    if as_json or form == "json":
        output.print_json(found.to_json())
    else:
        lines = markdown_lines if form == "markdown" else comparison_lines
        output.say("\n".join(lines(found, tolerance)))
    if tolerated is not None:
        _apply_gate(found, tolerance)


def _apply_gate(found: "Comparison", tolerance: float | None) -> None:
    if found.a.fault and found.a.data.objective.is_of_benchmarks and not found.benchmarks:
        raise SweepError(
            f"A gave no result ({found.a.fault}), so no benchmark was compared. "
            f"`snakesweep summary {found.a.label}` shows why."
        )
    if tolerance is None:
        if found.is_anything_worse:
            raise SystemExit(1)
        if found.is_untested_loss:
            raise SweepError("B looks worse, but there are too few runs to tell. Raise 'rep'.")
        return
    if (passes := found.passes(tolerance)) is None:
        share = f"{100 * tolerance:g}%"
        remedy = f"Sweep the two in one round with tolerance: {share}, which runs them until it is."
        if found.is_same_round and found.b.data.objective.tolerance == tolerance:
            remedy = "Give the sweep a 'deadline', or a longer one, and run it again."
        raise SweepError(f"it is not decided whether B's loss is under {share}. {remedy}")
    if not passes:
        raise SystemExit(1)


def _side(text: str, objective: str | None) -> "Side":
    from snakesweep.analysis.side import Side
    from snakesweep.drivers.python.result import round_folder

    path, config_id = options.round_and_id(text)
    if (
        not config_id
        and not round_folder(Path(path)).exists()
        and (path.isdecimal() or "=" in path)
    ):
        path, config_id = "sweeps/latest", path
    return Side(output.load(Path(path), objective), config_id)
