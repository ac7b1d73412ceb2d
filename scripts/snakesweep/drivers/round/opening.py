"""Taking a round for this process, and describing it in round.json."""

import os
import shutil
import uuid

from snakesweep.drivers.round.compatibility import meaning_of
from snakesweep.drivers.round.resume import Resumption, find_round, round_to_resume
from snakesweep.drivers.round.selection import draw_signature
from snakesweep.errors import SweepError
from snakesweep.model.instance_order import in_order
from snakesweep.settings.model import Settings
from snakesweep.store import files, liveness, migration
from snakesweep.store.fingerprint import variable_digest
from snakesweep.store.info import RoundInfo
from snakesweep.store.round import point_latest

#: The runners of a sweep that was just killed hold its lock until their programs are gone.
_LOCK_PATIENCE = 1.5


def claim_round(settings: Settings) -> tuple[Resumption, int]:
    """The round, and a descriptor that holds its lock."""
    # Before any folder is made, so that bad input leaves nothing behind.
    first = None if settings.sweep_out.is_dir() else find_round(settings, None)
    with files.locked(settings.sweep_out / ".lock"):
        resumable = round_to_resume(settings)
        ours = resumable if resumable and (resumable.path / "round.json").exists() else None
        is_free = ours and not liveness.is_alive_elsewhere(ours)
        lock = files.try_lock(ours.lock, _LOCK_PATIENCE) if ours and is_free else None
        try:
            if first and not resumable and not first.round.path.exists():
                found = first
            else:
                found = find_round(settings, resumable, live=bool(ours) and lock is None)
        except BaseException:
            _release(lock)
            raise
        if not ours or found.round.path != ours.path:
            _release(lock)
            found.round.path.mkdir(exist_ok=True)
            lock = files.try_lock(found.round.lock, 0)
        if lock is None:
            raise SweepError(
                f"another sweep is running in {found.round.path}. Wait for it, "
                "or start a round beside it with round=new."
            )
        point_latest(found.round)
    try:
        if not found.info:  # nothing was measured with any copies that are there
            shutil.rmtree(found.round.path / "frozen", ignore_errors=True)
        found.frozen.copy()
    except BaseException:
        _release(lock)
        raise
    if settings.freeze:
        found.fingerprints.located = found.frozen.located
    return found, lock


def describe_round(found: Resumption) -> RoundInfo:
    """round.json for the present settings; `status` is still that of the last invocation."""
    settings, before, fingerprints = found.settings, found.info, found.fingerprints
    declared = [fingerprints.label(path) for path in (settings.stdin, *settings.inputs) if path]
    frozen = before.frozen
    recorded = {
        label: entry if (entry := fingerprints.entry(label))["sha256"] else known
        for label, known in before.files.items()
    }
    named = migration.data_files(before.read_files, settings.cwd, fingerprints)
    data = {label: entry for label, entry in named.items() if label not in recorded}
    return RoundInfo(
        uid=before.uid or uuid.uuid4().hex,
        status=before.status,
        opened_because=before.opened_because if before else found.reason,
        last_winner=before.last_winner,
        objective=settings.objective.name,
        fold=settings.objective.fold,
        aggregate=settings.objective.aggregate,
        penalty=settings.objective.penalty,
        require=[limit.text for limit in settings.objective.limits],
        tradeoff=list(settings.objective.tradeoff),
        tolerance=settings.objective.tolerance,
        suite=settings.objective.suite and settings.objective.suite._asdict(),
        per_instance=in_order(found.instances.searched) if settings.per_instance else [],
        excluded=sorted(found.excluded),
        instances=len(found.instances.searched),
        test_instances=len(found.instances.held_out),
        terms=found.instances.terms,
        units=dict(before.units),
        interleaved=found.interleaved,
        table_defaults=settings.table_defaults,
        baseline=found.selection.baseline,
        seed=settings.seed,
        run_seed=found.run_seed,
        settings=dict(settings.given),
        meaning=meaning_of(settings, fingerprints),
        draw=draw_signature(settings),
        retired=[config.id for config in found.retired],
        files=recorded | {label: fingerprints.entry(label) for label in declared},
        # As they were copied: a build may go on to write in a copy.
        frozen={
            label: frozen.get(label) or fingerprints.entry(label)
            for label in map(fingerprints.label, settings.freeze)
        },
        written=before.written,
        data=data | before.data,
        variables={
            name: before.variables.get(name) or variable_digest(name)
            for name in sorted(settings.recipe.variables)
        },
        invocations=before.invocations,
    )


def _release(lock: int | None) -> None:
    if lock is not None:
        os.close(lock)
