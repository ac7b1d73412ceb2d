"""Taking a round for this process, and bringing its files up to date."""

import os
import shutil
import time
import uuid

from snakesweep.errors import SweepError
from snakesweep.ledger import files
from snakesweep.ledger.provenance import provenance
from snakesweep.ledger.rounds import FORMAT, Round, point_latest
from snakesweep.report.console import Console
from snakesweep.settings.model import Settings
from snakesweep.sweep.meaning import meaning_of
from snakesweep.sweep.selection import draw_signature
from snakesweep.sweep.survey import Survey, round_to_resume, take_survey

#: The runners of a sweep that was just killed hold its lock until their programs are gone.
_LOCK_PATIENCE = 1.5
_COMPLAINTS_SHOWN = 5


def claim_round(settings: Settings) -> tuple[Survey, int]:
    """The round's survey, and a descriptor that holds its lock."""
    # Before any folder is made, so that bad input leaves nothing behind.
    first = None if settings.sweep_out.is_dir() else take_survey(settings, None)
    with files.locked(settings.sweep_out / ".lock"):
        resumable = round_to_resume(settings)
        ours = resumable if resumable and (resumable.path / "round.json").exists() else None
        lock = files.try_lock(ours.lock, _LOCK_PATIENCE) if ours else None
        try:
            if first and not resumable and not first.round.path.exists():
                survey = first
            else:
                survey = take_survey(settings, resumable, live=bool(ours) and lock is None)
        except BaseException:
            _release(lock)
            raise
        if not ours or survey.round.path != ours.path:
            _release(lock)
            survey.round.path.mkdir(exist_ok=True)
            lock = files.try_lock(survey.round.lock, 0)
        if lock is None:
            raise SweepError(
                f"another sweep is running in {survey.round.path}. Wait for it, "
                "or start a round beside it with round=new."
            )
        point_latest(survey.round)
    return survey, lock


def describe_round(survey: Survey) -> files.Json:
    """round.json for the present settings; `status` is still that of the last invocation."""
    settings, before, prints = survey.settings, survey.info, survey.prints
    declared = [prints.label(path) for path in (settings.stdin, *settings.inputs) if path]
    recorded = {
        label: entry if (entry := prints.entry(label))["sha256"] else known
        for label, known in before.get("files", {}).items()
    }
    return {
        "schema_version": FORMAT,
        "uid": before.get("uid") or uuid.uuid4().hex,
        "status": before.get("status"),
        "opened_because": before.get("opened_because", survey.reason),
        "objective": settings.objective.name,
        "baseline": survey.selection.baseline,
        "seed": settings.seed,
        "settings": dict(settings.given),
        "meaning": meaning_of(settings, prints),
        "draw": draw_signature(settings),
        "retired": [config.id for config in survey.retired],
        "files": recorded | {label: prints.entry(label) for label in declared},
        "read_files": before.get("read_files", {}),
        "invocations": before.get("invocations", []),
    }


def invocation(settings: Settings, token: str, spent: float) -> files.Json:
    return {"token": token, "began": time.time() - spent, **provenance(settings.cwd)}


def tidy_round(survey: Survey, console: Console) -> None:
    """Clear away what a kill left, and say what is wrong with the table."""
    round_, snapshots = survey.round, survey.round.snapshots
    snapshots.path.mkdir(exist_ok=True)
    for name in survey.scan.unfinished:
        snapshots.discard_unfinished(name)
    complaints = [*survey.settings.warnings, *survey.selection.complaints]
    for name in survey.scan.damaged:
        snapshots.set_aside(snapshots.path / name)
        complaints.append(f"runs/{name}/meta.json is damaged; it is set aside and measured again")
    if survey.torn_lines:
        complaints.append("results.csv had a torn or unreadable line; it is repaired")
    _tidy_builds(survey, round_)
    round_.log_once(complaints)
    for complaint in complaints[:_COMPLAINTS_SHOWN]:
        console.warn(complaint)
    if len(complaints) > _COMPLAINTS_SHOWN:
        console.warn(f"{len(complaints) - _COMPLAINTS_SHOWN:,} more in {round_.errors_log}")


def _tidy_builds(survey: Survey, round_: Round) -> None:
    retry, recipe = survey.settings.retry, survey.settings.recipe
    # What is built outside the round can be deleted, as by `make clean`.
    vanished = "build_dir" not in recipe.names and any(
        survey.prints.entry(label)["sha256"] is None for label in survey.info.get("files", {})
    )
    for folder in round_.builds.glob("*"):
        meta = files.read_json(folder / "meta.json")
        if not meta or not survey.info:
            shutil.rmtree(folder, ignore_errors=True)
        elif "build-failed" in retry if meta["exit_code"] else vanished or "missing-bin" in retry:
            round_.snapshots.set_aside(folder)


def _release(lock: int | None) -> None:
    if lock is not None:
        os.close(lock)
