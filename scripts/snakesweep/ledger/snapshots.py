"""A round's runs/ folder, and runs.jsonl, an index that spares reading every meta.json."""

import contextlib
import os
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from snakesweep.ledger import files
from snakesweep.records.run import Run


class Scan(NamedTuple):
    runs: list[Run]
    #: Folders of runs that never finished.
    unfinished: list[str]
    #: Folders whose meta.json cannot be read.
    damaged: list[str]
    index_is_current: bool


class Snapshots:
    def __init__(self, round_path: Path) -> None:
        self.path = round_path / "runs"
        self._index = round_path / "runs.jsonl"
        self._attempts = round_path / "attempts"

    def load(self, name: str) -> Run | None:
        meta = files.read_json(self.path / name / "meta.json")
        try:
            return Run.from_meta(meta)._replace(name=name) if meta else None
        except (KeyError, TypeError, AttributeError):
            return None

    def indexed(self) -> dict[str, Run]:
        runs: dict[str, Run] = {}
        for record in files.read_json_lines(self._index):
            record.pop("schema_version", None)
            runs.pop(record.get("set_aside", ""), None)
            with contextlib.suppress(TypeError, KeyError):
                runs[record["name"]] = Run(**record)
        return runs

    def scan(self) -> Scan:
        """What is on disk. The folders are the record; the index only saves time."""
        present = set(os.listdir(self.path)) if self.path.is_dir() else set()
        indexed = self.indexed()
        runs = [run for name, run in indexed.items() if name in present]
        recovered, unfinished, damaged = [], [], []
        for name in sorted(present - indexed.keys()):
            if run := self.load(name):
                recovered.append(run)
            elif (self.path / name / "meta.json").exists():
                damaged.append(name)
            elif "_rep" in name and (self.path / name).is_dir():
                unfinished.append(name)
        current = len(runs) == len(indexed) and not recovered and not files.ends_torn(self._index)
        recovered.sort(key=lambda run: run.ended)
        return Scan(runs + recovered, unfinished, damaged, current)

    def index(self, run: Run) -> None:
        files.append(self._index, files.json_lines([run._asdict()]))

    def rewrite_index(self, runs: Iterable[Run]) -> None:
        files.write_atomic(self._index, files.json_lines(run._asdict() for run in runs))

    def set_aside(self, folder: Path) -> None:
        """Keep an old attempt (a snapshot or a build) under attempts/."""
        self._attempts.mkdir(exist_ok=True)
        if folder.parent == self.path:  # first, so that the index never outlives its snapshot
            files.append(self._index, files.json_lines([{"set_aside": folder.name}]))
        folder.rename(files.unused_name(self._attempts / folder.name))

    def discard_unfinished(self, name: str) -> None:
        if not (self.path / name / "meta.json").exists():
            shutil.rmtree(self.path / name, ignore_errors=True)
