"""`snakesweep gen-configs`."""

from pathlib import Path

import click
from click.core import ParameterSource

from snakesweep import limits
from snakesweep.settings.declaration import SETTINGS

_COUNT = click.IntRange(min=1)


@click.command("gen-configs", context_settings={"show_default": True})
@click.argument("space", type=click.Path(path_type=Path))
@click.option(
    "--n",
    type=click.IntRange(1, limits.CONFIGS),
    default=12,
    help="How many configs. A grid is whole unless this is given.",
)
@click.option(
    "--method",
    type=click.Choice([one for one in SETTINGS["search"].choices if one != "adaptive"]),
    default="lhs",
)
@click.option("--seed", type=click.IntRange(min=0), default=0)
@click.option("--constraint", multiple=True, metavar="EXPR", help="Such as 'a * b <= 1024'.")
@click.option("--target", default="solver", help="The target column.")
@click.option("--bin", "program", default="solver", help="The bin column.")
@click.option("--ranks", type=_COUNT, default=1, help="The ranks column.")
@click.option("--omp", type=_COUNT, default=1, help="The omp column.")
@click.option("--rep", type=click.IntRange(1, limits.REPETITIONS), default=1, help="Repetitions.")
@click.option("-o", "--out", type=click.Path(path_type=Path), help="Write here, not to stdout.")
@click.pass_context
def gen_configs(
    ctx: click.Context,
    /,
    space: Path,
    n: int,
    method: str,
    seed: int,
    constraint: tuple[str, ...],
    target: str,
    program: str,
    ranks: int,
    omp: int,
    rep: int,
    out: Path | None,
) -> None:
    """Write a configs.tsv for the search space in the file SPACE.

    \b
    Each line of SPACE is `name type params...`:
      block  pow2    32 512
      alpha  float   0.1 0.9
      algo   choice  fast exact

    SPACE may also be a parameter file of irace's.
    """
    from snakesweep.model.config import Config
    from snakesweep.model.space.sampling import draw
    from snakesweep.model.space.space import Space
    from snakesweep.settings.recipe import Recipe
    from snakesweep.settings.space_reader import from_file
    from snakesweep.settings.template import conditional_names, default_args
    from snakesweep.store.table import HEADER, table_lines

    parameters, implied = from_file(space)
    axes = Space(parameters, [*implied, *constraint])
    whole = method == "grid" and ctx.get_parameter_source("n") is ParameterSource.DEFAULT
    points = draw(axes, method, None if whole else n, seed)
    recipe = Recipe(args=default_args(parameters), conditional=conditional_names(parameters))
    defaults = Config("", target, program, ranks, omp, rep)
    configs = (recipe.generate(defaults, f"{i:03d}", point) for i, point in enumerate(points))
    text = HEADER + table_lines(configs)
    if not whole and len(points) < n:
        click.echo(f"warning: the space has only {len(points)} configs", err=True)
    if out and str(out) != "-":
        out.parent.mkdir(parents=True, exist_ok=True)
        out.write_text(text, encoding="utf-8")
        click.echo(f"Wrote {len(points):,} configs to {out}", err=True)
    else:
        click.echo(text, nl=False)
