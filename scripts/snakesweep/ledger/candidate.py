"""The record of a winner: what incumbent.json holds."""

import json
import math
from pathlib import Path
from typing import Any

from snakesweep.errors import SweepError
from snakesweep.ledger import files
from snakesweep.ledger.info import RoundInfo
from snakesweep.ledger.moved import relocated
from snakesweep.ledger.rounds import Round
from snakesweep.ledger.stored import RoundData
from snakesweep.records.arguments import loose_words, read_parameters
from snakesweep.records.config import Config
from snakesweep.records.numbers import typed
from snakesweep.records.objective import Objective, objective_named
from snakesweep.records.units import kind_and_size
from snakesweep.statistics.summary import Summary

_IF_SET = ("service", "ready", "port", "instance", "links", "needs")


def candidate(
    round_: Round, info: RoundInfo, config: Config, row: Summary, objective: Objective
) -> files.Json:
    """The command comes from the row's snapshot: it is what really ran."""
    folder = round_.snapshots.path / row.run_id
    meta = files.read_json(folder / "meta.json") or {}
    meta = relocated(meta, meta.get("run_dir"), folder)
    units = {name: unit for name, unit in info.units.items() if unit}
    params = config.params if config.params is not None else read_parameters([config.args])[0]
    return {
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
        "command": []
        if info.is_study
        else meta.get("command") or [config.bin, *loose_words(config.args)],
        "build": meta.get("build"),
        "files": _filled_files(folder, meta.get("files", [])),
        "cwd": meta.get("cwd"),
        "run_dir": meta.get("run_dir") or (str(folder) if meta else None),
        "prepare": meta.get("prepare"),
        "conda": meta.get("conda"),
        "stdin": meta.get("input"),
        **({"metrics": dict(row.figures)} if row.figures else {}),
        **({"instances_done": len(row.instances)} if row.instances else {}),
        **({"units": units} if units else {}),
        **{key: meta[key] for key in _IF_SET if meta.get(key)},
        **(
            {"elsewhere": True}
            if meta.get("cwd") and info.meaning.get("cwd", ".") not in (".", "./", "./.")
            else {}
        ),
        **({"terms": info.terms} if info.terms else {}),
        "source_uid": info.uid,
        "fingerprints": {
            label: entry["sha256"] for label, entry in (info.files | info.frozen).items()
        },
    }


def winner_of(data: RoundData) -> files.Json | None:
    row = data.best()
    record = row and candidate(data.round, data.info, data.configs[row.id], row, data.objective)
    return {**record, "confirmed": True} if record and data.evidence.confirmed else record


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


def in_base_units(record: files.Json) -> float:
    """`value_of`, for records whose rounds may have printed it in different units."""
    label = objective_named(record["objective"]).metric.figure_names[0]
    return (value_of(record) or 0.0) * (kind_and_size(record["units"].get(label, "")) or ("", 1.0))[
        1
    ]


def is_same_run(record: files.Json, other: files.Json) -> bool:
    """Whether two records ran the same thing, apart from their rounds' own folders."""

    def essence(one: files.Json) -> str:
        text = json.dumps([one.get(key) for key in ("command", "env", "omp", "ranks", "stdin")])
        text = text.replace(str(one["port"]), "") if "port" in one else text
        return text.replace(f"/{one['source_sweep']}/", "/").replace(one["source_run"], "")

    return "source_run" in record and essence(record) == essence(other)


def _filled_files(folder: Path, names: list[str]) -> dict[str, str]:
    """The text of the run's input files."""
    found = {name: folder / name for name in names if (folder / name).is_file()}
    return {name: path.read_bytes().decode(errors="replace") for name, path in found.items()}


def _for_json(value: str | bool | tuple[str, ...]) -> Any:
    if isinstance(value, str):
        return typed(value)
    return value if isinstance(value, bool) else list(value)
