"""The command group."""

from typing import Any

import click

import snakesweep
from snakesweep.cli import generate, init, inspect, run, sweep
from snakesweep.errors import SweepError, explain


class _Group(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (SweepError, OSError) as error:
            click.echo(f"error: {explain(error)}", err=True)
            ctx.exit(2 if isinstance(error, SweepError) else 1)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(cls=_Group, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(snakesweep.__version__, prog_name="snakesweep")
def main() -> None:
    """Tune a command-line program against a wall clock.

    \b
    snakesweep gen-configs space.tsv --n 8 -o configs.tsv
    snakesweep sweep configs.tsv --budget 1 --elapse 30 -- ./solver
    snakesweep sensitivity sweeps/latest
    """


for _command in (
    *(init.init, generate.gen_configs, sweep.sweep, run.run),
    *(inspect.summary, inspect.incumbent, inspect.sensitivity, inspect.report),
):
    main.add_command(_command)
