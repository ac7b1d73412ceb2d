"""`snakesweep summary`: of a round, of one of its configs, or of one run."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING

import click

from snakesweep.cli import options, output
from snakesweep.errors import SweepError, suggestion
from snakesweep.model.numbers import brief

if TYPE_CHECKING:
    from snakesweep.store.stored import RoundData

#: So that a failed run's log and a list of ids fit on a screen.
_LOG_LINES, _LOG_WIDTH, _LISTED_IDS = 10, 300, 20


@click.command()
@click.argument("what", metavar="[ROUND|ID|ROUND:ID|RUN]", default="sweeps/latest")
@options.objective
@click.option("--top", type=click.IntRange(min=0), default=10, help="How many configs to list.")
@options.as_json
def summary(what: str, objective: str | None, top: int, as_json: bool) -> None:
    """Show a round's best configs and its failures; or one config or run, and why it failed."""
    from snakesweep.drivers.python.result import round_folder

    latest = Path("sweeps/latest")
    for folder in (Path(what), latest / "runs" / what):
        if (folder / "meta.json").is_file():
            show_run(folder, as_json, with_log=True)
            return
    path, config_id = options.round_and_id(what)
    if (
        not config_id
        and not round_folder(Path(path)).exists()
        and latest.exists()
        and what != "sweeps/latest"
    ):
        data = output.load(latest, objective)
        if what in data.configs or "/" not in what or "=" in what:
            _show_config(data, what, as_json)
            return
    data = output.load(Path(path), objective)
    if config_id:
        _show_config(data, config_id, as_json)
    else:
        _show_round(data, top, as_json)


def _show_round(data: "RoundData", top: int, as_json: bool) -> None:
    from snakesweep.analysis.answer import summarise
    from snakesweep.analysis.claims import Claims
    from snakesweep.report import words
    from snakesweep.report.summary import summary_lines

    found = summarise(Claims(data), top)
    if as_json:
        output.print_json(found)
        return
    output.say("\n".join(summary_lines(found, data.objective)) or "No config is correct.")
    output.say(f"{data.round.name} {data.status}, {data.objective.name}: {words.tally(found)}")
    if found["top"]:
        from snakesweep.report.tables import show_top

        output.say("")
        show_top(found, data.objective)
    if failed := found["failed"]:
        example = shlex.quote(f"{words.near(data.round.path)}:{failed[0]['id']}")
        output.say(f"\nWithout a result; `snakesweep summary {example}` shows one in full:")
        for one in failed:
            cause = ": ".join(filter(None, [one["notes"], one["detail"], one["said"]]))
            output.say(f"  {one['id']}  {cause}")


def _show_config(data: "RoundData", config_id: str, as_json: bool) -> None:
    """Its row, and the run that the row names: the one that failed, if one did."""
    from snakesweep.report import words
    from snakesweep.store.naming import id_named

    if (config_id := id_named(data, config_id)) not in data.rows:
        remedy = suggestion(config_id, list(data.rows)[:_LISTED_IDS]) if data.rows else ""
        raise SweepError(
            f"'{config_id}' is no round, and no id with a result in {data.round.name}. {remedy}"
        )
    row, config = data.rows[config_id], data.configs[config_id]
    if not as_json:
        value = "" if row.estimate is None else f", {words.figure(data.objective, row.estimate)}"
        runs = words.count(row.runs_done, "run")
        output.say(f"id {row.id}: {row.status}{value}, {runs}  {config.described}".rstrip())
    show_run(data.round.snapshots.path / row.run_id, as_json, with_log=True)


def show_run(folder: Path, as_json: bool, with_log: bool = False) -> None:
    from snakesweep.report import words
    from snakesweep.run.variables import as_launched, shell_line
    from snakesweep.store.files import read_json
    from snakesweep.store.snapshots import log_end, telling_log

    meta = read_json(folder / "meta.json")
    if not meta or not {"outcome", "exit_code", "wall_sec", "command", "measure"} <= meta.keys():
        raise SweepError(f"{folder / 'meta.json'} is missing or damaged. Measure that run again.")
    if as_json:
        output.print_json(meta)
        return
    figures = {name: meta["measure"].get(name) for name in ("elapsed", "score", "correct")}
    figures |= meta["measure"].get("metrics", {})
    shown = [f"{n}={brief(value)}" for n, value in figures.items() if value is not None]
    lines = [
        f"{words.near(folder)}: {meta['outcome']}, exit {meta['exit_code']}, "
        f"wall {brief(meta['wall_sec'])} s",
        shell_line(as_launched(meta)["command"]),
        *filter(None, [" ".join(shown), meta.get("detail")]),
    ]
    log = telling_log(folder)
    if with_log and (said := log_end(log).strip().splitlines()[-_LOG_LINES:]):
        lines += [f"the end of {log.name}:", *(f"  {line[:_LOG_WIDTH]}" for line in said)]
    output.say("\n  ".join(lines))
