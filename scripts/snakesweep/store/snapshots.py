"""A round's runs/ folder, and runs.jsonl, an index that spares reading every meta.json."""

import contextlib
import os
import re
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from snakesweep.model.run import Run
from snakesweep.run.capture import without_escapes
from snakesweep.store import files, migration

_POINTS_TO_HELP = re.compile(r"(?i)\s*(try|see|run|use|for) .*(help|-h)\b")


class Scan(NamedTuple):
    runs: list[Run]
    #: Folders of runs that never finished.
    unfinished: list[str]
    #: Folders whose meta.json cannot be read.
    damaged: list[str]
    index_is_current: bool


def read_meta(folder: Path) -> files.Json | None:
    """A snapshot's meta.json. None if it is missing, or is one that the program itself wrote."""
    meta = files.read_json(folder / "meta.json")
    return meta if meta and {"run_id", "outcome", "busy_sec", "measure"} <= meta.keys() else None


def telling_log(folder: Path) -> Path:
    """The log of the last command that a run got to, which is the one that failed if any did."""
    detail = (read_meta(folder) or {}).get("detail", "")
    logs = {"the prepare command": "prepare.txt", "the service": "service.txt"}
    names = [log for start, log in logs.items() if detail.startswith(start)]
    names += ["check.txt", "judge-stderr.txt"]
    return next(filter(Path.exists, map(folder.joinpath, names)), folder / "stderr.txt")


def log_end(log: Path) -> str:
    """The end of one of a snapshot's logs, with `$NAME` in place of any variable's value."""
    masked = (files.read_json(log.parent / "meta.json") or {}).get("log_ends", {})
    return str(masked.get(log.name) or files.tail(log))


def last_words(folder: Path) -> str:
    """The last line that a failed run logged, with the one before if it only points to --help."""
    text = without_escapes(log_end(telling_log(folder)))
    lines = [line.strip()[:200] for line in text.splitlines() if line.strip()]
    if lines and _POINTS_TO_HELP.match(lines[-1]):
        return " ".join(lines[-2:])
    return " ".join(lines[-1:])


class Snapshots:
    def __init__(self, round_path: Path) -> None:
        self.path = round_path / "runs"
        self.index_path = round_path / "runs.jsonl"
        self._attempts = round_path / "attempts"

    def load(self, name: str) -> Run | None:
        meta = files.read_json(self.path / name / "meta.json")
        if not meta:
            return None
        try:
            meta = migration.with_output_size(meta, self.path / name)
            return Run.from_meta(meta)._replace(name=name)
        except (KeyError, TypeError, AttributeError):
            return None

    def store(self, run: Run, tags: dict[str, str], log: str) -> None:
        """The snapshot of a run that no runner made. An earlier attempt is set aside."""
        folder = self.path / run.name
        if (folder / "meta.json").exists():
            self.set_aside(folder)
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in (("stdout.txt", ""), ("stderr.txt", log)):
            (folder / name).write_text(text, encoding="utf-8", errors="replace")
        meta = run.to_meta() | {"host": os.uname().nodename, "tags": tags}
        files.write_atomic(folder / "meta.json", files.to_json(meta))

    def indexed(self) -> dict[str, Run]:
        return {name: run for name, (run, _) in self._entries().items()}

    def scan(self) -> Scan:
        """What is on disk. The folders are the record; the index only saves time."""
        present = set(os.listdir(self.path)) if self.path.is_dir() else set()
        indexed = self._entries()
        recovered: list[Run] = []
        runs, unfinished, damaged = [], [], []
        current = not files.ends_torn(self.index_path)
        for name in [*indexed, *sorted(present - indexed.keys())]:
            stamp = self._stamp(name)
            if stamp and name in indexed and indexed[name][1] == stamp:
                runs.append(indexed[name][0])
                continue
            run = self.load(name) if stamp else None
            current = current and not run and name not in indexed
            if run:
                if name in indexed:
                    runs.append(run)
                else:
                    recovered.append(run)
            elif stamp:
                damaged.append(name)
            elif "_rep" in name and (self.path / name).is_dir():
                unfinished.append(name)
        recovered.sort(key=lambda run: run.ended)
        return Scan(runs + recovered, unfinished, damaged, current)

    def index_lines(self, runs: Iterable[Run]) -> str:
        return files.json_lines({**run._asdict(), "stamp": self._stamp(run.name)} for run in runs)

    def _entries(self) -> dict[str, tuple[Run, str | None]]:
        entries: dict[str, tuple[Run, str | None]] = {}
        for record in files.read_json_lines(self.index_path):
            record.pop("schema_version", None)
            stamp = record.pop("stamp", None)
            entries.pop(record.get("set_aside", ""), None)
            with contextlib.suppress(TypeError, KeyError):
                entries[record["name"]] = Run(**record), stamp
        return entries

    def _stamp(self, name: str) -> str | None:
        """Changes when the run's meta.json does; None if there is none."""
        try:
            stat = os.stat(f"{self.path}/{name}/meta.json")
        except (FileNotFoundError, NotADirectoryError):
            return None
        return f"{stat.st_size}-{stat.st_mtime_ns}"

    def set_aside(self, folder: Path) -> None:
        """Keep an old attempt (a snapshot or a build) under attempts/."""
        self._attempts.mkdir(exist_ok=True)
        folder.rename(files.unused_name(self._attempts / folder.name))

    def count_attempts(self) -> int:
        """The runs that have been set aside."""
        return sum(1 for _ in self._attempts.glob("*_rep*"))

    def discard_unfinished(self, name: str) -> None:
        if not (self.path / name / "meta.json").exists():
            shutil.rmtree(self.path / name, ignore_errors=True)
