"""Noticing that a program, or a file that it reads, is not what it was."""

import os
from collections.abc import Callable, Iterable

from snakesweep.ledger.files import Json
from snakesweep.rounds.resume import Resumption


class FileWatch:
    """Keeps the entries `files` and `read_files` of round.json, which is `info`."""

    def __init__(self, found: Resumption, info: Json, warn: Callable[[str], None]) -> None:
        self._settings, self._round, self._info = found.settings, found.round, info
        self._fingerprints, self._warn = found.fingerprints, warn
        self._changed: set[str] = set()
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

    def note(self, labels: Iterable[str], *, rebuilt: bool = False) -> None:
        """Record what a config is about to be measured with, or what a build has left."""
        known = self._info["files"]
        for label in labels:
            entry = self._fingerprints.entry(label)
            is_product = rebuilt and label not in self._changed
            if label not in known or (is_product and entry != known[label]):
                known[label] = entry
                self._round.save_info(self._info)
            elif entry["sha256"] != known[label]["sha256"]:
                self._changed.add(label)
                state = "changed during the sweep" if entry["sha256"] else "is missing now"
                self._warn(f"{label} {state}, so its rows may not compare with earlier ones")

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
            path = os.path.join(self._settings.cwd, word.rpartition("=")[2])
            if os.path.isfile(path):
                stamps[word] = [os.path.getsize(path), int(os.path.getmtime(path))]
        return stamps
