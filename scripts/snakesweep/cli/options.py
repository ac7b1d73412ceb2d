"""Options that several commands share."""

from collections.abc import Sequence
from pathlib import Path

import click

objective = click.option(
    "--objective",
    help="What is best: max-score, min-score, min-elapsed, score-per-sec, min:METRIC or "
    "max:METRIC. Default: the round's own; for a new sweep, max-score.",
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


def round_and_id(text: str) -> tuple[str, str | None]:
    """`ROUND` or `ROUND:ID`. Either part may itself hold a colon."""
    from snakesweep.drivers.python.result import round_folder

    cuts = [len(text), *(place for place, mark in enumerate(text) if mark == ":")]
    cut = next((cut for cut in cuts if cut and round_folder(Path(text[:cut])).is_dir()), len(text))
    return text[:cut], text[cut + 1 :] or None
