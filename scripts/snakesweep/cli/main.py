"""The command group."""

from typing import Any

import click

import snakesweep
from snakesweep.cli import best, compare, generate, init, inspect, run, space, steer, summary, sweep
from snakesweep.errors import SweepError, explain


class _Group(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except KeyboardInterrupt:
            click.echo("error: stopped by SIGINT.", err=True)
            ctx.exit(130)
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
    snakesweep sweep -L level 1,5,9 --rep 5 -- gzip -c -{level} data
    snakesweep sweep --configfile sweep.yaml --cores 2
    snakesweep compare round-001 round-002
    """


for _command in (
    *(sweep.sweep, steer.status, steer.stop, summary.summary, best.best, compare.compare),
    *(inspect.sensitivity, inspect.report, inspect.incumbent),
    *(init.init, space.space, generate.gen_configs, run.run),
):
    main.add_command(_command)
