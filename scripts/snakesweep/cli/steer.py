"""The commands for a sweep that may be running: status and stop."""

import time
from pathlib import Path

import click

from snakesweep.cli import options, output
from snakesweep.errors import SweepError

#: A host workflow may hold the round for long after its sweep has closed it.
_CLOSING_SECONDS = 120
#: Short enough that a person does not notice the wait.
_POLL_SECONDS = 0.1
_STAGES = {
    "search": "the search",
    "confirm": "confirmation",
    "test": "the test on unseen instances",
}


@click.command()
@options.round_argument
@options.as_json
def status(round_path: Path, as_json: bool) -> None:
    """Show a round's stage, progress and best so far, and whether its sweep is alive."""
    from snakesweep.analysis.status import status_of
    from snakesweep.report import words

    _check_begun(round_path)
    data = output.load(round_path)
    found = status_of(data)
    if as_json:
        output.print_json(found)
        return
    stage = f", in {_STAGES[found['stage']]}" if found["stage"] else ""
    state = f"{found['status']}, and no sweep is alive"
    if found["alive"]:
        state = f"running{stage}, alive as process {found['pid']} on {found['host']}"
    total = f" of {found['configs']:,}" if found["configs"] else ""
    progress = f"{found['rows']:,}{total} configs, {words.count(found['runs'], 'run')}"
    if (idle := found["seconds_since_last_run"]) is not None:
        progress += f"; the last ended {words.duration(idle)} ago"
    times = {"of search": "seconds_of_search_left", "to the deadline": "seconds_to_deadline"}
    left = [
        f"{words.duration(found[k])} {what}" for what, k in times.items() if found[k] is not None
    ]
    leader = "none"
    if best := found["best"]:
        leader = f"id {best['id']}, {words.figure(data.objective, best['value'])}  {best['args']}"
    lines = [f"{found['sweep']}: {state}", f"Done: {progress}"]
    if found["alive"]:
        lines.append(f"Time left: {', '.join(left) or 'not known yet'}")
    label = "Best" if found["status"] == "complete" else "Best so far"
    lines.append(f"{label}: {leader}".rstrip())
    if found["status"] in ("cutoff", "interrupted"):
        lines.append("The same command again goes on from here.")
    output.say("\n".join(lines))


@click.command()
@options.round_argument
@click.option("--now", is_flag=True, help="Stop the runs at once, with no confirmation.")
def stop(round_path: Path, now: bool) -> None:
    """End a running sweep as its deadline would, and wait until it has.

    The search ends, the winner is confirmed and tested, and the reports are written.
    """
    from snakesweep.analysis.answer import summarise
    from snakesweep.analysis.claims import Claims
    from snakesweep.drivers.python.result import round_folder
    from snakesweep.report.summary import summary_lines
    from snakesweep.store import liveness
    from snakesweep.store.round import Round

    _check_begun(round_path)
    round_ = Round(round_folder(round_path).resolve())
    if not liveness.is_alive(round_):
        output.say(
            f"No sweep is running in {round_.name}, which is {output.load(round_path).status}."
        )
        return
    hint = "" if now else "; any confirmation comes first, which --now skips"
    click.echo(f"Stopping {round_.name}{hint}.", err=True)
    while liveness.is_alive(round_) and round_.info().status in (None, "running"):
        # Again and again, as a sweep that is just starting clears any request.
        if liveness.stop_request(round_) != liveness.NOW:
            liveness.request_stop(round_, liveness.NOW if now else liveness.AFTER_CONFIRMATION)
        time.sleep(_POLL_SECONDS)
    until = time.monotonic() + _CLOSING_SECONDS
    while liveness.is_alive(round_) and time.monotonic() < until:
        time.sleep(_POLL_SECONDS)
    data = output.load(round_.path)
    lines = summary_lines(summarise(Claims(data)), data.objective)
    output.say(
        "\n".join([*lines, f"{round_.name} has stopped. The same command goes on from here."])
    )


def _check_begun(round_path: Path) -> None:
    if round_path == Path("sweeps/latest") and not round_path.exists():
        raise SweepError(
            "no sweep has opened a round in this folder. One that has just started takes a few "
            "seconds to; for one elsewhere, name its round."
        )
