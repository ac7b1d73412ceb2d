"""Reading a round for a command, and printing."""

import gc
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from snakesweep.store.stored import RoundData


def load(path: Path, objective: str | None = None) -> "RoundData":
    from snakesweep.drivers.python.result import read_round

    gc.disable()  # a large round makes many objects and no garbage, and the command soon ends
    data = read_round(path, objective)
    for warning in data.warnings:
        warn(warning)
    return data


def print_json(content: object) -> None:
    from snakesweep.store.files import to_json

    click.echo(to_json(content), nl=False)


def say(text: str) -> None:
    from snakesweep.report.console import printable

    click.echo(printable(text))


def warn(text: str) -> None:
    click.echo(f"warning: {text}", err=True)
