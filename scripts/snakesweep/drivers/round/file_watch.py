"""Noticing that a program, or a file that it reads, is not what it was."""

import os
from collections.abc import Callable, Iterable

from snakesweep.drivers.round.resume import Resumption
from snakesweep.errors import SweepError
from snakesweep.run.content import Content, stamp_of
from snakesweep.run.variables import filled, marked, shown
from snakesweep.store.files import Json
from snakesweep.store.fingerprint import DataLabel, changed_variable
from snakesweep.store.info import RoundInfo


class FileWatch:
    """Keeps the entries `files`, `data` and `written` of round.json, which is `info`."""

    def __init__(self, found: Resumption, info: RoundInfo, warn: Callable[[str], None]) -> None:
        self._settings, self._round, self._info = found.settings, found.round, info
        self._fingerprints, self._warn = found.fingerprints, warn
        #: Of the files that builds name, whether a build writes each; unknown until one has ended.
        self._is_product: dict[str, bool] = {}
        #: By path: the label of each watched file, and those that no run changes or each host has.
        self._labels: dict[str, str] = {}
        self._steady: set[str] = set()
        self._unshared: set[str] = set()
        #: By label: named files that no run has yet shown to be inputs, and those seen to change.
        self._undecided: dict[str, Content] = {}
        self._seen_changing: set[str] = set()
        #: The files that the round was known to depend on when it was opened.
        self.declared = [*info.files, *info.frozen]
        #: A run that ended early may not have got as far as writing its outputs.
        self.last_run_completed = False
        if found.info and (info.data, info.variables) != (found.info.data, found.info.variables):
            self._round.save_info(info)

    def watched(self, labels: Iterable[str]) -> dict[str, Content]:
        """By path, what the files must hold for a run to count. The first sight of one sets it."""
        found = {}
        for label in (label for label in labels if label not in self._info.written):
            expected, path = self._expected(label), self._fingerprints.path(label) or ""
            path = marked(path, self._settings.recipe.variables) if "$" in label else path
            # One that is gone from the start makes a missing-bin row instead.
            if expected["sha256"] and (path in self._labels or stamp_of(filled(path))):
                self._labels[path], found[path] = label, expected
        return {path: found[path] for path in found.keys() - self._unshared}

    def _expected(self, label: str) -> Content:
        info = self._info
        if label in info.files:
            return info.files[label]
        if not isinstance(label, DataLabel):
            info.files[label] = self._fingerprints.entry(label)
            self._round.save_info(info)
            return info.files[label]
        if label not in info.data and label not in self._undecided:
            self._undecided[label] = {**self._fingerprints.entry(label), "may_be_output": True}
        return info.data.get(label) or self._undecided[label]

    def note_unchanged(self, paths: Iterable[str]) -> None:
        """After a run that watched these files: tell its inputs from the files that it writes."""
        for path in paths:
            self._steady.add(path)
            if not (before := self._undecided.get(label := self._labels.get(path, ""))):
                continue
            if stamp_of(filled(path)) != before["stamp"]:
                del self._undecided[label]
                if self._fingerprints.entry(label)["sha256"] != before["sha256"]:
                    self._note_written(label)
            elif self.last_run_completed:
                del self._undecided[label]
                self._info.data[label] = self._fingerprints.entry(label)
                self._round.save_info(self._info)

    def _note_written(self, label: str) -> None:
        self._info.written.append(label)
        self._round.save_info(self._info)

    def is_harmless(self, path: str, is_guess: bool, is_building: bool, on_node: bool) -> bool:
        """Whether a run that found another file at `path` need only be made again."""
        if not (label := self._labels.get(path)):
            return False
        if label in self._info.written or path in self._unshared:
            return True
        if self._is_product.get(label) and (is_building or not self._differs(label)):
            return True
        if on_node and not label.startswith("./") and not self._differs(label):
            self._unshared.add(path)
            self._warn(f"{shown(path)} is another file on the nodes, so a change in it goes unseen")
            return True
        if label in self._info.data:
            return not self._differs(label)
        if label not in self._info.files:  # no row rests on it yet
            if label in self._undecided and self._differs(label):
                del self._undecided[label]
                if label in self._seen_changing:
                    self._note_written(label)
                self._seen_changing.add(label)
            return True
        if is_guess and path not in self._steady and label not in self.declared:
            del self._info.files[label]
            self._note_written(label)
            self._warn(f"{label} changed during a first run, so it is taken for an output")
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
        """The error that ends a sweep whose file has changed. `name` is a label or a path."""
        label = self._fingerprints.label(name) if os.path.isabs(name) else name
        label = self._labels.get(name, label)
        advice = f"To go on editing while a sweep runs, set freeze: [{label}]"
        if label in self._info.data:
            advice += f". If the runs write it, name it as {{run_dir}}/{os.path.basename(label)}"
        return SweepError(
            f"{label} changed during the sweep, so it stops: two versions must not share a round. "
            "What was measured before that is kept, and the same command measures the new version "
            f"in a new round. {advice}"
        )

    def _differs(self, label: str) -> bool:
        known = (self._undecided | self._info.data | self._info.files).get(label)
        return self._fingerprints.entry(label)["sha256"] != (known["sha256"] if known else None)

    def differing_file(self, incumbent: Json, labels: Iterable[str] = ()) -> str | None:
        """A file or variable that the incumbent was not measured with, as it is now."""
        if name := changed_variable(incumbent.get("variables", {})):
            return f"${name}"
        recorded = incumbent.get("fingerprints", {})

        def digest(label: str) -> str | None:
            sha256: str | None = self._fingerprints.entry(label)["sha256"]
            return sha256

        changed = (label for label in recorded if digest(label) != recorded[label])
        new = (label for label in labels if digest(label) not in recorded.values())
        return next(changed, None) or next(new, None)
