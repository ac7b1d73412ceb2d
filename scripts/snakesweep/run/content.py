"""The content of a file or a folder: its digest, and whether it has changed under a run."""

import glob
import hashlib
import os
import re
import time
from collections.abc import Mapping
from typing import NotRequired, TypedDict

from snakesweep.run.variables import filled

#: Folders whose content is no part of a program.
IGNORED = ("__pycache__", ".git")
#: A look that takes longer than this is repeated only after this many times its cost.
_QUICK, _PAUSE_FACTOR = 0.01, 20


class Content(TypedDict):
    """What a file holds, and its stamp. Both are None for a missing file."""

    sha256: str | None
    #: Changes whenever the content may have.
    stamp: str | None
    #: In a spec: no run has yet shown that it only reads the file.
    may_be_output: NotRequired[bool]


class Changed(Exception):
    """A program or an input is not what the round measures, so the run is no evidence."""


def members(path: str) -> list[str]:
    """The readable files at or below `path`, or that its `*` matches.

    Stored digests depend on their order.
    """
    found = [path]
    if "*" in path and not os.path.exists(path):
        found = sorted(glob.glob(glob.escape(path).replace("[*]", "*")))
    if os.path.isdir(path):
        found = []
        for top, folders, names in os.walk(path):
            folders[:] = [name for name in folders if name not in IGNORED]
            found += [os.path.join(top, name) for name in names if name not in IGNORED]
        found.sort(key=lambda name: name.split(os.sep))
    return [name for name in found if os.path.isfile(name) and os.access(name, os.R_OK)]


def names_files(folder: os.PathLike[str], word: str) -> bool:
    """Whether a command's word is a file's path, or a pattern that has some, as `in/*.txt`."""
    path = os.path.join(folder, word)
    is_pattern = "*" in word and re.search(r"\w", word)
    return bool(members(path)) if is_pattern else os.path.isfile(path)


def content_of(path: str, known: Content | None = None) -> Content:
    """The content of a file. It is not read again if it is untouched since `known`."""
    try:
        if not (files := members(path)):
            return Content(sha256=None, stamp=None)
        stamp = _stamp(files)
        is_untouched = known and known.get("stamp") == stamp
        return Content(
            sha256=known["sha256"] if known and is_untouched else _digest(files), stamp=stamp
        )
    except FileNotFoundError:  # as while a compiler replaces it
        return Content(sha256=None, stamp=None)


def stamp_of(path: str) -> str | None:
    """The stamp of `content_of`, without reading anything."""
    try:
        return _stamp(files) if (files := members(path)) else None
    except FileNotFoundError:
        return None


class ContentWatch:
    """Serves one run after another, so that a file which was only touched is read once."""

    def __init__(self) -> None:
        self._seen: dict[str, Content] = {}
        self._next_look: dict[str, float] = {}
        self._only_read: set[str] = set()

    def check_after_run(self, watched: Mapping[str, Content], completed: bool) -> bool:
        """Like `check`, but a run may write a file that no completed run has left alone."""
        certain = {}
        for path, expected in watched.items():
            if path in self._only_read or not expected.get("may_be_output"):
                certain[path] = expected
            elif completed and stamp_of(filled(path)) == self._seen[path]["stamp"]:
                self._only_read.add(path)
        return self.check(certain)

    def check(self, watched: Mapping[str, Content]) -> bool:
        """Raises Changed. Returns whether any was rewritten with the same bytes."""
        was_rewritten = False
        for path, expected in watched.items():
            if (began := time.monotonic()) < self._next_look.get(path, 0.0):
                continue
            before = self._seen.get(path, expected)
            self._seen[path] = now = content_of(filled(path), before)
            if now["sha256"] != expected["sha256"]:
                raise Changed(path)
            if now["stamp"] != before["stamp"]:
                was_rewritten = True
            elif (cost := time.monotonic() - began) > _QUICK and not os.path.isfile(filled(path)):
                self._next_look[path] = began + _PAUSE_FACTOR * cost
        return was_rewritten


def _stamp(files: list[str]) -> str:
    stats = [(s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in map(os.stat, files)]
    return hashlib.sha256(repr(stats).encode()).hexdigest()[:16]


def _digest(files: list[str]) -> str:
    digests = []
    for name in files:
        with open(name, "rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").hexdigest())
    return digests[0] if len(files) == 1 else hashlib.sha256("".join(digests).encode()).hexdigest()
