"""Writes that a kill or a full disk cannot tear, and locks that a kill releases."""

import contextlib
import errno
import fcntl
import json
import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

Json = dict[str, Any]


def write_atomic(path: Path, text: str, *, durable: bool = False) -> None:
    part = path.with_name(f".{path.name}.{os.getpid()}-{threading.get_ident()}.part")
    try:
        with part.open("w", encoding="utf-8", errors="replace", newline="") as file:
            file.write(text)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        part.replace(path)
    except OSError as error:
        with contextlib.suppress(OSError):
            part.unlink()
        raise OSError(error.errno, error.strerror, str(path)) from error


def append(path: Path, text: str) -> None:
    """Add all of `text`, or none of it."""
    data = text.encode(errors="replace")
    with path.open("ab", buffering=0) as file:
        size = file.tell()
        try:
            while data:
                data = data[file.write(data) :]
        except OSError as error:
            file.truncate(size)
            raise OSError(error.errno, error.strerror, str(path)) from error


class GrowingFile:
    """A file that is appended to, and written whole again if anything else has changed it.

    `content` gives all that it should hold, including what is being added.
    """

    def __init__(self, path: Path, content: Callable[[], str]) -> None:
        self._path, self._content = path, content
        self._size = self._size_on_disk()

    def add(self, text: str) -> None:
        if self._size and self._size == self._size_on_disk():
            append(self._path, text)
            self._size += len(text.encode(errors="replace"))
        else:
            self.sync()

    def restore(self) -> None:
        if self._size != self._size_on_disk():
            self.sync()

    def sync(self) -> bool:
        """Bring the file up to date. Returns whether it was not."""
        text = self._content()
        wanted = text.encode(errors="replace")
        try:
            outdated = len(wanted) != self._path.stat().st_size or self._path.read_bytes() != wanted
        except FileNotFoundError:
            outdated = bool(wanted)
        if outdated:
            write_atomic(self._path, text, durable=True)
        self._size = len(wanted)
        return outdated

    def _size_on_disk(self) -> int:
        try:
            return self._path.stat().st_size
        except FileNotFoundError:
            return 0


def ends_torn(path: Path) -> bool:
    return tail(path, 1) not in ("", "\n")


def tail(path: Path, size: int = 8192) -> str:
    """The end of a log, or nothing if there is none."""
    with contextlib.suppress(OSError), path.open("rb") as log:
        log.seek(max(path.stat().st_size - size, 0))
        return log.read().decode(errors="replace")
    return ""


def to_json(content: Any) -> str:
    return json.dumps(content, indent=2, allow_nan=False, ensure_ascii=False) + "\n"


def read_json(path: Path) -> Json | None:
    """The JSON object in a file. None if the file is missing or holds none."""
    try:
        content = json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None
    return content if isinstance(content, dict) else None


def json_lines(records: Iterable[Json]) -> str:
    return "".join(json.dumps({"schema_version": 1, **record}) + "\n" for record in records)


def read_json_lines(path: Path) -> Iterator[Json]:
    """The file's records; a torn line is passed over."""
    with contextlib.suppress(FileNotFoundError), path.open("rb") as file:
        for line in file:
            try:
                record = json.loads(line)
            except ValueError:
                continue
            if isinstance(record, dict):
                yield record


def unused_name(path: Path) -> Path:
    """`path` with the first free suffix: .1, .2 and so on."""
    number = 1
    while (free := path.with_name(f"{path.name}.{number}")).exists():
        number += 1
    return free


def timestamp() -> str:
    return datetime.now().astimezone().isoformat(timespec="seconds")


def try_lock(path: Path, patience: float) -> int | None:
    """A descriptor that holds the lock until it is closed; None if another process keeps it."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
    until = time.monotonic() + patience
    while True:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return descriptor
        except BlockingIOError:
            if time.monotonic() >= until:
                os.close(descriptor)
                return None
            time.sleep(0.01)


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold the lock on this file, for a short stretch of work."""
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor = try_lock(path, patience=120)
    if descriptor is None:
        raise OSError(errno.EBUSY, "another process has held this lock for two minutes", str(path))
    try:
        yield
    finally:
        os.close(descriptor)


def is_locked(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
