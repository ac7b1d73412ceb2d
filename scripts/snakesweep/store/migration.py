"""Bringing the records of earlier releases, and of runledger, to today's form as they are read.

The files on disk stay as they are. No other module knows what an earlier release left out.
"""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from snakesweep import limits
from snakesweep.model.objective import OBJECTIVES, Objective
from snakesweep.run.content import Content
from snakesweep.run.variables import marked
from snakesweep.stats.fold import Summary
from snakesweep.store.files import Json, read_json

if TYPE_CHECKING:
    from snakesweep.store.fingerprint import Fingerprints

#: The fields of meta.json in which a variable's value may stand.
_COMMANDS = ("command", "env", "build", "prepare", "service", "ready", "input")


def round_info(stored: Json) -> Json:
    """round.json. Without a `run_seed`, the runs took their seeds from `seed`."""
    if stored.get("run_seed") is None:
        return stored | {"run_seed": stored.get("seed", 0)}
    return stored


def data_files(words: Iterable[str], cwd: Path, fingerprints: "Fingerprints") -> dict[str, Content]:
    """What the files hold today of which round.json has only the names, in `read_files`."""
    labels = (fingerprints.label(cwd / word.rpartition("=")[2]) for word in words)
    entries = {label: fingerprints.entry(label) for label in labels}
    return {label: entry for label, entry in entries.items() if entry["sha256"]}


def confirmation(stored: Json) -> Json:
    """confirmation.json. Without `candidates`, only the leader had fresh runs."""
    if "candidates" not in stored and stored.get("estimate_from"):
        return stored | {"candidates": [stored["leader"]], "contenders": [stored["leader"]]}
    return stored


def with_output_size(meta: Json, folder: Path) -> Json:
    """meta.json. Without `stdout_bytes`, stdout.txt gives the size, unless it was cut short."""
    if "stdout_bytes" in meta:
        return meta
    output = folder / "stdout.txt"
    is_whole = output.is_file() and output.stat().st_size <= limits.OUTPUT_HEAD_BYTES
    return meta | {"stdout_bytes": output.stat().st_size if is_whole else None}


def with_marks(meta: Json, variables: Iterable[str]) -> Json:
    """meta.json. Without `marked`, its commands hold the values of these variables."""
    if "marked" in meta or "marked_files" in meta:
        return meta
    return meta | {key: marked(meta[key], variables) for key in _COMMANDS if key in meta}


def build_key(key: str, builds: Path, meta: Json) -> str:
    """The folder of a run's build. Its name once depended on the values of variables and `~`."""
    if (builds / key).exists():
        return key
    named = re.search(r"/builds/(\w+)/out", json.dumps(meta))
    return named[1] if named else key


def run_dir(incumbent: Json) -> str:
    """The folder of an incumbent's run. Without `run_dir`, it is sought in the command."""
    if incumbent.get("run_dir") or "source_run" not in incumbent:
        return str(incumbent.get("run_dir") or "")
    start = re.escape(incumbent.get("cwd") or "")
    end = re.escape(f"/{incumbent['source_sweep']}/runs/{incumbent['source_run']}")
    for text in [*(incumbent.get("command") or ()), *incumbent.get("env", {}).values()]:
        if match := re.search(rf"(?:{start})?(?:/[^\s=:,'\"]*?)?{end}", text):
            return match[0]
    return ""


def runledger_objective(folder: Path, rows: Iterable[Summary]) -> Objective:
    """runledger records it only in the incumbent. Otherwise scores of all 0 mean a timed round."""
    incumbent = read_json(folder.parent.parent / "state" / "incumbent.json") or {}
    if incumbent.get("source_sweep") == folder.name and incumbent.get("objective") in OBJECTIVES:
        return OBJECTIVES[incumbent["objective"]]
    scores = [row.score for row in rows if row.correct]
    return OBJECTIVES["min-elapsed" if scores and not any(scores) else "max-score"]


def runledger_status(errors_log: Path, has_all_rows: bool) -> str:
    """runledger records no status, but logs its cutoff."""
    if has_all_rows:
        return "complete"
    if errors_log.is_file() and b"anytime cutoff" in errors_log.read_bytes():
        return "cutoff"
    return "interrupted"
