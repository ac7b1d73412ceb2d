"""`snakesweep init`."""

from pathlib import Path

import click

import snakesweep
from snakesweep.errors import SweepError

_STARTER = Path(__file__).with_name("starter")


@click.command()
@click.argument("folder", metavar="[DIR]", type=click.Path(path_type=Path), default=".")
def init(folder: Path) -> None:
    """Start a project: a Snakefile, a commented config and the profiles."""
    home = Path(snakesweep.HOME)
    sources = {path.relative_to(_STARTER): path for path in _STARTER.rglob("*")}
    sources |= {path.relative_to(home): path for path in (home / "profiles").rglob("*")}
    copies = {folder / name: path for name, path in sorted(sources.items()) if path.is_file()}
    snakefile = folder / "Snakefile"
    if snakefile.exists() and "snakesweep" not in snakefile.read_text("utf-8", errors="replace"):
        raise SweepError(
            f"{snakefile} exists. Name another folder, or add snakesweep to it as a module."
        )
    for target, source in copies.items():
        if target.exists():
            click.echo(f"kept  {target}")
            continue
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(source.read_bytes())
        click.echo(f"wrote {target}")
    click.echo(f"Edit {folder / 'config/config.yaml'}, or try it as it is: snakemake --cores 2")
