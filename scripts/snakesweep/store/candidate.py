"""The record of a winner: what incumbent.json holds."""

import functools
import json
import math
import os
import re
import shutil
from pathlib import Path
from typing import Any

from snakesweep.errors import SweepError
from snakesweep.model.arguments import loose_words, read_parameters, script_words
from snakesweep.model.config import Config
from snakesweep.model.numbers import typed
from snakesweep.model.objective import Objective, objective_named
from snakesweep.model.units import factor
from snakesweep.run.variables import as_launched, as_stored
from snakesweep.settings.recipe import NO_BUILD, Recipe
from snakesweep.settings.revisions import checkout_command
from snakesweep.stats.fold import Summary
from snakesweep.store import files, migration
from snakesweep.store.info import RoundInfo
from snakesweep.store.moved import relocated
from snakesweep.store.round import Round
from snakesweep.store.stored import RoundData

_IF_SET = ("service", "ready", "port", "instance", "links", "needs", "prepares_service")
#: A program names its libraries near its start, and a script its imports.
_THREADED = re.compile(rb"lib[gi]?omp|OMP_|blas|mkl|numpy|scipy|torch|sklearn")
_SCANNED_BYTES, _MOST_SCANNED = 1 << 18, 16


def candidate(
    round_: Round, info: RoundInfo, config: Config, row: Summary, objective: Objective
) -> files.Json:
    """A row as incumbent.json holds it. The command is the one that its snapshot recorded."""
    folder = round_.snapshots.path / row.run_id
    recipe = Recipe.from_json(info.recipe)
    meta = _launched(folder, recipe)
    built = _built(round_, info, recipe, config, meta)
    units = {name: unit for name, unit in info.units.items() if unit}
    params = config.params if config.params is not None else read_parameters([config.args])[0]
    command: list[str] = []
    if not info.is_study:
        command = meta.get("command") or [config.bin, *loose_words(config.args)]
    has_own_cwd = info.meaning.get("cwd", ".") not in (".", "./", "./.")
    only_if_set = {
        "metrics": dict(row.figures),
        "instances_done": len(row.instances),
        "units": units,
        **{key: meta.get(key) for key in _IF_SET},
        "elsewhere": bool(meta.get("cwd")) and has_own_cwd,
        "terms": info.terms,
        "omp_is_idle": bool(command) and not _heeds_omp(info, config, command, meta.get("cwd")),
    }
    record = {
        "schema_version": 1,
        "id": config.id,
        "objective": objective.name,
        "target": config.target,
        "bin": config.bin,
        "args": config.args,
        "elapsed": row.elapsed,
        "score": row.score,
        "correct": True,
        "source_sweep": round_.name,
        "source_run": row.run_id,
        "updated_at": files.timestamp(),
        "ranks": config.ranks,
        "omp": config.omp,
        "env": meta.get("env", {}),
        "params": {name: _for_json(value) for name, value in params.items()},
        "command": command,
        "build": None if recipe.build == NO_BUILD else meta.get("build"),
        **({"built": built} if built else {}),
        "files": _filled_files(folder, meta),
        "cwd": meta.get("cwd"),
        "run_dir": meta.get("run_dir") or (str(folder) if meta else None),
        "prepare": meta.get("prepare"),
        "conda": meta.get("conda"),
        "stdin": meta.get("input"),
        **{key: value for key, value in only_if_set.items() if value},
        "source_uid": info.uid,
        "fingerprints": {
            label: entry["sha256"]
            for label, entry in (info.data | info.files | info.frozen).items()
        },
        **({"variables": info.variables} if info.variables else {}),
    }
    return as_stored(record)


def _heeds_omp(info: RoundInfo, config: Config, command: list[str], cwd: str | None) -> bool:
    """Whether `omp` was asked for, or a file of the command names a library that reads it."""
    if config.omp != 1 or "omp" in info.settings or "omp" in (config.params or {}):
        return True
    paths = [shutil.which(command[0]) or command[0], *command[1:], *script_words(" ".join(command))]
    return any(_names_threads(os.path.join(cwd or "", path)) for path in paths[:_MOST_SCANNED])


@functools.lru_cache(maxsize=64)
def _names_threads(path: str) -> bool:
    try:
        with open(
            path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)
        ) as file:
            return os.path.isfile(path) and bool(_THREADED.search(file.read(_SCANNED_BYTES)))
    except (OSError, ValueError):
        return False


def _launched(folder: Path, recipe: Recipe) -> files.Json:
    """A snapshot's meta.json, with today's paths and with marks for its variables."""
    meta = migration.with_marks(files.read_json(folder / "meta.json") or {}, recipe.variables)
    return as_launched(relocated(meta, meta.get("run_dir"), folder))


def _built(
    round_: Round, info: RoundInfo, recipe: Recipe, config: Config, meta: files.Json
) -> files.Json | None:
    """Where and how a run's program was built, besides the words of the command."""
    if not (key := recipe.build_key(config)):
        return None
    key = migration.build_key(key, round_.builds, meta)
    build = _launched(round_.builds / key, recipe)
    runs = Path(meta.get("run_dir") or round_.snapshots.path.absolute() / "any").parent
    folder = runs.parent / "builds" / key / "out"
    stored = files.read_json(round_.builds / key / "meta.json") or {}
    workdir = relocated(info.meaning["workdir"], stored.get("run_dir"), round_.builds / key)
    built = {"folder": str(folder), "cwd": build.get("cwd", workdir), "env": build.get("env", {})}
    if commit := recipe.commit(config):
        built["checkout"] = checkout_command(Path(workdir), commit, folder)
    return built


def winner_of(data: RoundData) -> files.Json | None:
    row = data.best()
    record = row and candidate(data.round, data.info, data.configs[row.id], row, data.objective)
    return {**record, "confirmed": True} if record and data.judgement.is_confirmed else record


def value_of(record: files.Json | None) -> float | None:
    """The record's objective value; None if it is no sound record."""
    try:
        assert record is not None and record["correct"] and record["elapsed"] >= 0
        assert isinstance(record["id"], str) and isinstance(record["source_sweep"], str)
        value = objective_named(record["objective"]).value(
            record["elapsed"], record["score"], record.get("metrics", {})
        )
        return value if value is not None and math.isfinite(value) else None
    except (AssertionError, AttributeError, KeyError, TypeError, SweepError):
        return None


def value_in_units_of(record: files.Json, other: files.Json) -> float:
    """`value_of`, converted if the other record's round printed that figure in another unit."""
    label = objective_named(record["objective"]).metric.figure_names[0]
    own, theirs = (one.get("units", {}).get(label) for one in (record, other))
    scale = factor(own, theirs) if own and theirs else None
    return (value_of(record) or 0.0) * (scale or 1.0)


def is_same_run(record: files.Json, other: files.Json) -> bool:
    """Whether two records ran the same thing, apart from their rounds' own folders."""

    def essence(one: files.Json) -> str:
        text = json.dumps([one.get(key) for key in ("command", "env", "omp", "ranks", "stdin")])
        text = text.replace(str(one["port"]), "") if "port" in one else text
        return text.replace(f"/{one['source_sweep']}/", "/").replace(one["source_run"], "")

    return "source_run" in record and essence(record) == essence(other)


def _filled_files(folder: Path, meta: files.Json) -> dict[str, str]:
    """The text of the run's input files."""
    found = {name: folder / name for name in meta.get("files", []) if (folder / name).is_file()}
    texts = {name: path.read_bytes().decode(errors="replace") for name, path in found.items()}
    with_marks: dict[str, str] = meta.get("marked_files", {})
    return texts | with_marks


def _for_json(value: str | bool | tuple[str, ...]) -> Any:
    if isinstance(value, str):
        return typed(value)
    return value if isinstance(value, bool) else list(value)
