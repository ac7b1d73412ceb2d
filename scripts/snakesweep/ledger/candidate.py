"""The record of a winner: what incumbent.json holds."""

import json
import math
import shlex
from typing import Any

from snakesweep.ledger import files
from snakesweep.ledger.rounds import Round
from snakesweep.ledger.stored import RoundData
from snakesweep.records.arguments import loose_words, read_parameters
from snakesweep.records.config import Config
from snakesweep.records.numbers import typed
from snakesweep.records.objective import OBJECTIVES, Objective
from snakesweep.statistics.summary import Summary


def candidate(
    round_: Round, info: files.Json, config: Config, row: Summary, objective: Objective
) -> files.Json:
    """The command comes from the row's snapshot: it is what really ran."""
    meta = files.read_json(round_.snapshots.path / row.run_id / "meta.json") or {}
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
        "command": meta.get("command") or [config.bin, *loose_words(config.args)],
        "cwd": meta.get("cwd"),
        "stdin": meta.get("input"),
        **({"instances_done": len(row.instances), "terms": info["terms"]} if row.instances else {}),
        "source_uid": info.get("uid"),
        "fingerprints": {label: entry["sha256"] for label, entry in info.get("files", {}).items()},
    }


def winner_of(data: RoundData) -> files.Json | None:
    row = data.best()
    record = row and candidate(data.round, data.info, data.configs[row.id], row, data.objective)
    return {**record, "confirmed": True} if record and data.fresh.confirmed else record


def value_of(record: files.Json | None) -> float | None:
    """The record's objective value; None if it is no sound record."""
    try:
        assert record is not None and record["correct"] and record["elapsed"] >= 0
        assert isinstance(record["id"], str) and isinstance(record["source_sweep"], str)
        value = OBJECTIVES[record["objective"]].value(record["elapsed"], record["score"])
        return value if value is not None and math.isfinite(value) else None
    except (AssertionError, KeyError, TypeError):
        return None


def is_same_run(record: files.Json, other: files.Json) -> bool:
    """Whether two records ran the same thing, apart from their rounds' own folders."""

    def essence(one: files.Json) -> str:
        text = json.dumps([one.get(key) for key in ("command", "env", "omp", "ranks", "stdin")])
        return text.replace(f"/{one['source_sweep']}/", "/").replace(one["source_run"], "")

    return "source_run" in record and essence(record) == essence(other)


def command_line(record: files.Json) -> str:
    """The record's command, for a shell. runledger's records name no thread count."""
    threads = {"OMP_NUM_THREADS": str(record["omp"])} if "omp" in record else {}
    variables = {**threads, **record.get("env", {})}
    words = [f"{name}={shlex.quote(value)}" for name, value in variables.items()]
    words.append(shlex.join(record.get("command") or [record["bin"], *loose_words(record["args"])]))
    if record.get("stdin"):
        words.append(f"< {shlex.quote(record['stdin'])}")
    return " ".join(words)


def _for_json(value: str | bool | tuple[str, ...]) -> Any:
    if isinstance(value, str):
        return typed(value)
    return value if isinstance(value, bool) else list(value)
