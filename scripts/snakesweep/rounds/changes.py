"""Noticing that a program, or a file that it reads, is not what it was."""

import os
from collections.abc import Callable, Iterable

from snakesweep.errors import SweepError
from snakesweep.execution.content import Content
from snakesweep.ledger.files import Json
from snakesweep.rounds.resume import Resumption


class FileWatch:
    """Keeps the entries `files` and `read_files` of round.json, which is `info`."""

    def __init__(self, found: Resumption, info: Json, warn: Callable[[str], None]) -> None:
        self._settings, self._round, self._info = found.settings, found.round, info
        self._fingerprints, self._warn = found.fingerprints, warn
        self._located = found.frozen.located
        #: Of the files that builds name, whether a build writes each; unknown until one has ended.
        self._is_product: dict[str, bool] = {}
        self._present: set[str] = set()
        self._unshared: set[str] = set()
        self._named = self._named_files()
        #: The files that the round was known to depend on when it was opened.
        self.declared = list(info["files"])
        self.measured = False
        tracked = set(map(os.path.basename, self.declared))
        for word, stamp in info["read_files"].items():
            if self._named.get(word, stamp) != stamp and os.path.basename(word) not in tracked:
                warn(
                    f"{word} has changed since this round's runs, and their rows stand. If they "
                    "depend on it, list it in 'inputs', or measure afresh with round=new"
                )

    def watched(self, labels: Iterable[str]) -> dict[str, Content]:
        """By path, what the files must hold for a run to count. The first sight of one sets it."""
        known, found = self._info["files"], {}
        for label in labels:
            if label not in known:
                known[label] = self._fingerprints.entry(label)
                self._round.save_info(self._info)
            path = self._fingerprints.path(label)
            # One that is gone from the start makes a missing-bin row instead.
            is_there = path and (label in self._present or os.path.exists(path))
            if path and is_there and known[label]["sha256"] and not self._is_product.get(label):
                self._present.add(label)
                found[path] = known[label]
        return {path: found[path] for path in found.keys() - self._unshared}

    def before_build(self, labels: Iterable[str]) -> None:
        """Raises SweepError if a source has changed."""
        labels = list(labels)
        self.watched(labels)
        for label in (label for label in labels if self._is_product.get(label) is False):
            if self._differs(label):
                raise self.changed(label)

    def after_build(self, labels: Iterable[str]) -> None:
        """The same. A command such as `make solver` names a file that it writes."""
        for label in labels:
            if self._is_product.setdefault(label, self._differs(label)):
                self._info["files"][label] = self._fingerprints.entry(label)
                self._round.save_info(self._info)
            elif self._differs(label):
                raise self.changed(label)

    def is_each_hosts_own(self, path: str) -> bool:
        """A node has found another file at `path`. If ours is as it was, it is watched no more."""
        labels = [one for one in self._present if self._fingerprints.path(one) == path]
        if not labels or path.startswith(f"{self._settings.workdir}/") or self._differs(labels[0]):
            return False
        self._unshared.add(path)
        self._warn(f"{path} is another file on the nodes than here, so a change in it goes unseen")
        return True

    def changed(self, name: str) -> SweepError:
        """`name` is a label or a path."""
        shown = self._fingerprints.label(name) if os.path.isabs(name) else name
        return SweepError(
            f"{shown} changed during the sweep, so it stops: two versions must not share a round. "
            "What was measured before that is kept, and the same command measures the new version "
            f"in a new round. To go on editing while a sweep runs, set freeze: [{shown}]"
        )

    def _differs(self, label: str) -> bool:
        known = self._info["files"].get(label, {}).get("sha256")
        return bool(self._fingerprints.entry(label)["sha256"] != known)

    def note_data_files(self) -> None:
        """At the end: a named file that the runs did not write is one that they read."""
        now = self._named_files()
        untouched = {word: stamp for word, stamp in self._named.items() if now.get(word) == stamp}
        if self.measured:
            self._info["read_files"] = untouched | self._info["read_files"]

    def differing_file(self, incumbent: Json, labels: Iterable[str] = ()) -> str | None:
        """A file that is not what the incumbent was measured with, or that it never used."""
        recorded = incumbent.get("fingerprints", {})

        def digest(label: str) -> str | None:
            sha256: str | None = self._fingerprints.entry(label)["sha256"]
            return sha256

        changed = (label for label in recorded if digest(label) != recorded[label])
        new = (label for label in labels if digest(label) not in recorded.values())
        return next(changed, None) or next(new, None)

    def _named_files(self) -> dict[str, list[int]]:
        """The size and time of each file that the command or the check names outright."""
        recipe, stamps = self._settings.recipe, {}
        for word in (*recipe.command, *(recipe.args or ()), *recipe.check):
            path = self._located(self._settings.cwd / word.rpartition("=")[2])
            if os.path.isfile(path):
                stamps[word] = [os.path.getsize(path), int(os.path.getmtime(path))]
        return stamps
