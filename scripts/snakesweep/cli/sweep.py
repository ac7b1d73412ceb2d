"""`snakesweep sweep`: turn flags into settings, then become Snakemake."""

import os
import re
from collections.abc import Callable
from pathlib import Path

import click

from snakesweep.cli import options
from snakesweep.cli.one_line import one_line_defaults, one_line_settings
from snakesweep.drivers.python.tune import saved, snakemake_argv
from snakesweep.errors import SweepError
from snakesweep.settings.declaration import SETTINGS

_DEFAULT_FILE = "config/config.yaml"


class _WithProgram(click.Command):
    """All that follows `--` is the program's, even where no table is named."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        cut = args.index("--") if "--" in args else len(args)
        ctx.meta["program"] = args[cut + 1 :]
        own: list[str] = []
        for word in args[:cut]:  # as in Snakemake, one --config takes several pairs
            follows_pair = own[-2:-1] == ["--config"] and re.match(r"[\w-]+=", word)
            own += ["--config", word] if follows_pair else [word]
        return super().parse_args(ctx, own)

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- CMD...]"]


def _setting_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Add an option for each setting that is declared with a flag."""
    for name, declared in reversed(SETTINGS.items()):
        if declared.flag:
            names = [one for one in (declared.also_named, name, declared.other_flag) if one]
            flags = [f"--{one.replace('_', '-')}" for one in names]
            text = declared.help
            if declared.default is not None:
                text += f" Default: {declared.default}"
            command = click.option(*flags, names[0], metavar=declared.flag, help=text)(command)
    return command


@click.command(cls=_WithProgram)
@click.argument("configs", required=False)
@click.option(
    "-L",
    "lists",
    nargs=2,
    multiple=True,
    metavar="NAME A,B,C",
    help="Try these values for {NAME} in CMD.",
)
@click.option(
    "-P", "ranges", nargs=3, multiple=True, metavar="NAME LO HI", help="Try this range for {NAME}."
)
@click.option("-D", "step", metavar="STEP", help="The distance between the values of -P.")
@_setting_flags
@click.option("--config", multiple=True, metavar="KEY=VALUE", help="Any other setting.")
@click.option(
    "--configfile", type=click.Path(exists=True, dir_okay=False), help="Settings in YAML."
)
@click.option("--cores", "-c", metavar="N", help="Cores to use, or 'all'. Default: 1.")
@click.option("--profile", help="A Snakemake profile; 'slurm' and 'cluster-generic' are built in.")
@click.option("--dry-run", "-n", is_flag=True, help="Show the plan, and run nothing.")
@options.as_json
@click.pass_context
def sweep(
    ctx: click.Context,
    /,
    lists: tuple[tuple[str, str], ...],
    ranges: tuple[tuple[str, str, str], ...],
    step: str | None,
    config: tuple[str, ...],
    configfile: str | None,
    cores: str | None,
    profile: str | None,
    dry_run: bool,
    as_json: bool,
    **flags: str | None,
) -> None:
    """Measure every config of the table CONFIGS, by a deadline.

    Each runs as CMD followed by the row's args. The same command again resumes the round.

    \b
    Without a table, the command is timed, as it stands or over the values of -L and -P:
      snakesweep sweep -L level 1,5,9 --rep 5 -- gzip -c -{level} data
    """
    assigned = options.assignments("--config", config)
    settings: dict[str, object] = {key: text for key, text in flags.items() if text is not None}
    if (flags["configs"] or "").endswith((".yaml", ".yml")):
        raise SweepError(
            f"CONFIGS is a table. For settings, write --configfile {flags['configs']}."
        )
    # Snakemake would strip the closing quote of a value such as sh -c 'sync'.
    quoted = {k: v for k, v in assigned.items() if v.endswith(("'", '"')) and v[0] not in "'\""}
    settings |= quoted
    config = tuple(pair for pair in config if pair.partition("=")[0] not in quoted)
    if step and not ranges:
        raise SweepError("-D goes with -P, as in -P x 0.1 0.9 -D 0.1.")
    program = ctx.meta["program"]
    has_default_file = Path(_DEFAULT_FILE).is_file()
    names_configs = (settings | assigned).keys() & {"configs", "space"}
    if program and not (lists or ranges or configfile or has_default_file or names_configs):
        # The command as it stands is a space of one config.
        name = os.path.basename(program[0].partition(" ")[0])
        lists = (("bin", name.replace(",", "\\,")),)
    if lists or ranges:
        if not program and "configs" in settings:  # a command in quotes, with no `--` before it
            program = [settings.pop("configs")]
        if "configs" in settings or not (program or configfile):
            raise SweepError(
                "-L and -P take a command and no table, as in: "
                "snakesweep sweep -L level 1,9 -- gzip -c -{level} data"
            )
        settings |= one_line_settings(lists, ranges, step)
        if not configfile:
            told = settings | {key.lower(): text for key, text in assigned.items()}
            settings |= one_line_defaults(told)
    if program:
        is_one_line = len(program) == 1 and not os.path.exists(program[0])
        settings["command"] = program[0] if is_one_line else program
    has_configs = settings.keys() & {"configs", "space"}
    if not configfile and not has_configs and has_default_file:
        configfile = _DEFAULT_FILE
    if not configfile and not config and not has_configs:
        raise SweepError(
            "name a table of configs, list values with -L, or give settings with --configfile."
        )

    if configfile:
        from snakesweep.settings.typed_text import check_yaml

        check_yaml(Path(configfile))

    argv = snakemake_argv(cores, profile)
    if dry_run:
        argv.append("--dry-run")
    if config:
        argv += ["--config", *config]
    argv.append("--configfile")
    if configfile:
        argv.append(configfile)
    argv.append(str(saved(settings, Path())))
    os.execve(argv[0], argv, {**os.environ, "SNAKESWEEP_JSON": "1"} if as_json else os.environ)
