"""Options that several commands share."""

from collections.abc import Sequence
from pathlib import Path

import click

from snakesweep.records.objective import OBJECTIVES

objective = click.option(
    "--objective",
    type=click.Choice(list(OBJECTIVES), case_sensitive=False),
    help="What is best. Default: the round's own; for a new sweep, max-score.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
round_argument = click.argument(
    "round_path", metavar="ROUND", type=click.Path(path_type=Path), default="sweeps/latest"
)


def assignments(option: str, pairs: Sequence[str]) -> dict[str, str]:
    for pair in pairs:
        if "=" not in pair[1:]:
            raise click.BadParameter(f"'{pair}' is not NAME=VALUE.", param_hint=option)
    return dict(pair.split("=", 1) for pair in pairs)
