"""Clearing away what a kill or damage has left in a round."""

import shutil

from snakesweep.ledger import files
from snakesweep.ledger.fingerprint import Fingerprints
from snakesweep.ledger.rounds import Round
from snakesweep.report.console import Console
from snakesweep.rounds.resume import Resumption

_COMPLAINTS_SHOWN = 5


def repair_round(found: Resumption, console: Console) -> None:
    """Also say what is wrong with the table."""
    round_, snapshots = found.round, found.round.snapshots
    snapshots.path.mkdir(exist_ok=True)
    for name in found.scan.unfinished:
        snapshots.discard_unfinished(name)
    complaints = [*found.settings.warnings, *found.selection.complaints]
    originals = Fingerprints(found.settings.workdir)
    for label, copied in found.info.frozen.items():
        if originals.entry(label)["sha256"] not in (None, copied["sha256"]):
            complaints.append(
                f"{label} has changed, and this round goes on with its frozen copy. To measure "
                "the new version, sweep with round=new"
            )
    for name in found.scan.damaged:
        snapshots.set_aside(snapshots.path / name)
        complaints.append(f"runs/{name}/meta.json is damaged; it is set aside and measured again")
    for run in found.later_runs_to_retry():
        round_.confirmation_json.unlink(missing_ok=True)
        snapshots.set_aside(snapshots.path / run.name)
    if found.torn_lines:
        complaints.append("results.csv had a torn or unreadable line; it is repaired")
    _tidy_builds(found, round_)
    round_.log_once(complaints)
    for complaint in complaints[:_COMPLAINTS_SHOWN]:
        console.warn(complaint)
    if len(complaints) > _COMPLAINTS_SHOWN:
        console.warn(f"{len(complaints) - _COMPLAINTS_SHOWN:,} more in {round_.errors_log}")


def _tidy_builds(found: Resumption, round_: Round) -> None:
    retry, recipe = found.settings.retry, found.settings.recipe
    # What is built outside the round can be deleted, as by `make clean`.
    vanished = "build_dir" not in recipe.names and any(
        found.fingerprints.entry(label)["sha256"] is None for label in found.info.files
    )
    for folder in round_.builds.glob("*"):
        meta = files.read_json(folder / "meta.json")
        if not meta or not found.info:
            shutil.rmtree(folder, ignore_errors=True)
        elif "build-failed" in retry if meta["exit_code"] else vanished or "missing-bin" in retry:
            round_.snapshots.set_aside(folder)
