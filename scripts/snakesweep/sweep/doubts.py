"""Reasons to doubt earlier results, found as a sweep goes."""

import json
import os
from collections.abc import Iterable, Mapping

from snakesweep.ledger.files import Json
from snakesweep.ledger.fingerprint import Fingerprints
from snakesweep.settings.model import Settings


def differing_file(record: Json, prints: Fingerprints, labels: Iterable[str] = ()) -> str | None:
    """A file that is not what the incumbent `record` was measured with, or that it never used."""
    recorded = record.get("fingerprints", {})
    changed = (label for label in recorded if prints.entry(label)["sha256"] != recorded[label])
    new = (label for label in labels if prints.entry(label)["sha256"] not in recorded.values())
    return next(changed, None) or next(new, None)


def is_same_run(record: Json, other: Json) -> bool:
    """Whether two records ran the same thing, apart from their rounds' own folders."""

    def essence(one: Json) -> str:
        text = json.dumps([one.get(key) for key in ("command", "env", "omp", "ranks", "stdin")])
        return text.replace(f"/{one['source_sweep']}/", "/").replace(one["source_run"], "")

    return "source_run" in record and essence(record) == essence(other)


def named_files(settings: Settings) -> dict[str, list[int]]:
    """The size and time of each file that the command or the check names outright."""
    recipe, stamps = settings.recipe, {}
    for word in (*recipe.command, *(recipe.args or ()), *recipe.check):
        path = os.path.join(settings.cwd, word.rpartition("=")[2])
        if os.path.isfile(path):
            stamps[word] = [os.path.getsize(path), int(os.path.getmtime(path))]
    return stamps


def changed_data(read_only: Mapping[str, list[int]], now: Mapping[str, list[int]]) -> list[str]:
    """Warnings for files that the runs left alone, and that have changed since."""
    return [
        f"{word} has changed since this round's runs, and their rows stand. If they depend on it, "
        "list it in 'inputs', or measure afresh with round=new"
        for word, stamp in read_only.items()
        if now.get(word, stamp) != stamp
    ]
