"""Noticing that a program, or a file that it reads, is not what it was."""

import os
from collections.abc import Callable, Iterable

from snakesweep.errors import SweepError
from snakesweep.execution.content import Content
from snakesweep.ledger.files import Json
from snakesweep.ledger.info import RoundInfo
from snakesweep.rounds.resume import Resumption


class FileWatch:
    """Keeps the entries `files`, `written` and `read_files` of round.json, which is `info`."""

    def __init__(self, found: Resumption, info: RoundInfo, warn: Callable[[str], None]) -> None:
        self._settings, self._round, self._info = found.settings, found.round, info
        self._fingerprints, self._warn = found.fingerprints, warn
        self._located = found.frozen.located
        #: Of the files that builds name, whether a build writes each; unknown until one has ended.
        self._is_product: dict[str, bool] = {}
        #: By path: the label of each watched file, and those that no run changes or each host has.
        self._labels: dict[str, str] = {}
        self._steady: set[str] = set()
        self._unshared: set[str] = set()
        self._named = self._named_files()
        #: The files that the round was known to depend on when it was opened.
        self.declared = [*info.files, *info.frozen]
        self.measured = False
        tracked = set(map(os.path.basename, self.declared))
        for word, stamp in info.read_files.items():
            if self._named.get(word, stamp) != stamp and os.path.basename(word) not in tracked:
                warn(
                    f"{word} has changed since this round's runs, and their rows stand. If they "
                    "depend on it, list it in 'inputs', or measure afresh with round=new"
                )

    def watched(self, labels: Iterable[str]) -> dict[str, Content]:
        """By path, what the files must hold for a run to count. The first sight of one sets it."""
        known, found = self._info.files, {}
        for label in (label for label in labels if label not in self._info.written):
            if label not in known:
                known[label] = self._fingerprints.entry(label)
                self._round.save_info(self._info)
            path = self._fingerprints.path(label) or ""
            # One that is gone from the start makes a missing-bin row instead.
            if known[label]["sha256"] and (path in self._labels or os.path.exists(path)):
                self._labels[path], found[path] = label, known[label]
        return {path: found[path] for path in found.keys() - self._unshared}

    def note_unchanged(self, paths: Iterable[str]) -> None:
        """A run has left these as they were."""
        self._steady.update(paths)

    def is_harmless(self, path: str, is_guess: bool, is_building: bool, on_node: bool) -> bool:
        """Whether a run that found another file at `path` need only be made again."""
        if not (label := self._labels.get(path)):
            return False
        if label in self._info.written or path in self._unshared:
            return True
        if self._is_product.get(label) and (is_building or not self._differs(label)):
            return True
        if is_guess and path not in self._steady and label not in self.declared:
            self._info.written.append(label)
            del self._info.files[label]
            self._round.save_info(self._info)
            self._warn(f"{label} changed during a first run, so it is taken for an output")
            return True
        if on_node and not label.startswith("./") and not self._differs(label):
            self._unshared.add(path)
            self._warn(f"{path} is another file on the nodes, so a change in it goes unseen")
            return True
        return False

    def before_build(self, labels: Iterable[str]) -> None:
        """Raises SweepError if a source has changed."""
        labels = list(labels)
        self.watched(labels)
        for label in (label for label in labels if self._is_product.get(label) is False):
            if self._differs(label):
                raise self.changed(label)

    def after_build(self, labels: Iterable[str]) -> None:
        """The same. A command such as `make solver` names a file that it writes.

        So may `inputs`, with a folder in which the build works.
        """
        for label in labels:
            if self._is_product.setdefault(label, self._differs(label)):
                self._info.files[label] = self._fingerprints.entry(label)
                if label in (inputs := self._info.meaning["inputs"]):
                    inputs[label] = self._info.files[label]["sha256"]
                self._round.save_info(self._info)
            elif self._differs(label):
                raise self.changed(label)

    def changed(self, name: str) -> SweepError:
        """`name` is a label or a path."""
        shown = self._fingerprints.label(name) if os.path.isabs(name) else name
        return SweepError(
            f"{shown} changed during the sweep, so it stops: two versions must not share a round. "
            "What was measured before that is kept, and the same command measures the new version "
            f"in a new round. To go on editing while a sweep runs, set freeze: [{shown}]"
        )

    def _differs(self, label: str) -> bool:
        known = self._info.files[label]["sha256"] if label in self._info.files else None
        return bool(self._fingerprints.entry(label)["sha256"] != known)

    def note_data_files(self) -> None:
        """At the end: a named file that the runs did not write is one that they read."""
        now = self._named_files()
        untouched = {word: stamp for word, stamp in self._named.items() if now.get(word) == stamp}
        if self.measured:
            self._info.read_files = untouched | self._info.read_files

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
