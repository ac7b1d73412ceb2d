"""A round's instances: which are searched and which held out, in what order, and their content."""

import contextlib
import hashlib
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import cast

from snakesweep.model.plan import TEST, PlannedRun
from snakesweep.run.content import Content, content_of
from snakesweep.settings.instances import Instance, Instances
from snakesweep.settings.model import Settings
from snakesweep.store import files
from snakesweep.store.fingerprint import Fingerprints
from snakesweep.store.round import Round

#: Reading all instances whole would delay the first run, so `terms` takes this much of each.
_HEAD = 65_536


class RoundInstances:
    """instances.jsonl has a line for each one that a run has been planned on."""

    def __init__(
        self,
        settings: Settings,
        round_: Round | None,
        measured: Iterable[str],
        fingerprints: Fingerprints,
        run_seed: int,
    ) -> None:
        self._settings, self._seed, self._run_seed = settings, settings.seed, run_seed
        given, names = settings.instances or Instances(()), set(measured)
        stored = files.read_json_lines(round_.instances_jsonl) if round_ else ()
        #: By key, what is on record of each.
        self.used = {line["instance"]: line for line in stored if line.get("instance") in names}
        self._measured = names - {""}
        self._fingerprints = fingerprints
        self.by_key = {one.key: one for one in (*given.searched, *given.held_out)}
        self.bare = {one.bare for one in self.by_key.values()}
        searched, held_out = (self._in_order(ones) for ones in (given.searched, given.held_out))
        if given.share:
            held_out = self._set_aside(searched, given.share)
            searched = sorted(set(searched) - set(held_out), key=self._digest)
        self.searched, self.held_out = tuple(searched), tuple(held_out)

    def conflict(self) -> str | None:
        """Why the stored runs do not fit these instances."""
        if missing := self._measured - self.by_key.keys():
            return f"the instance {min(missing)} is no longer among the instances"
        held_out = set(self.held_out)
        for key, line in self.used.items():
            if line["held_out"] != (key in held_out):
                return f"{key} has moved between 'instances' and 'test_instances'"
            if self._content(key)["sha256"] != line["sha256"]:
                return f"the content of the instance {key} changed"
        return None

    def note(self, run: PlannedRun) -> files.Json | None:
        """The line to add, if this is the instance's first run."""
        if not run.instance or run.instance in self.used:
            return None
        line = {"instance": run.instance, "held_out": run.stage == TEST}
        self.used[run.instance] = line = {**line, **self._content(run.instance)}
        return line

    def seed(self, run: PlannedRun) -> int:
        """The same for every config at one instance and repetition: from 1 to 2^31 - 1."""
        digest = hashlib.sha256(f"{self._run_seed} {run.instance} {run.rep}".encode()).hexdigest()
        return int(digest[:12], 16) % (2**31 - 1) + 1

    @cached_property
    def terms(self) -> str | None:
        """A digest of a winner's instances, limits and level. Only equal ones compare."""
        objective = self._settings.objective
        level = self._settings.recipe.last_level
        if not (self.searched or objective.limits or level or objective.suite):
            return None
        facts: list[object] = [objective.aggregate, objective.penalty, *filter(None, [level])]
        facts += objective.suite or ()
        facts += sorted("".join(limit.text.split()) for limit in objective.limits)
        for key in sorted(self.searched):
            facts.append(key)
            if (path := Path(self._path(key))).is_file():
                with contextlib.suppress(OSError), path.open("rb") as file:
                    facts += [path.stat().st_size, hashlib.sha256(file.read(_HEAD)).hexdigest()]
        return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]

    def watched(self, key: str) -> dict[str, Content]:
        """By its path, what the instance must hold for a run on it to count."""
        path, line = self._path(key), self.used.get(key)
        return {path: Content(sha256=line["sha256"], stamp=line["stamp"])} if path and line else {}

    def _content(self, key: str) -> Content:
        return content_of(self._path(key), cast(Content | None, self.used.get(key)))

    def _path(self, key: str) -> str:
        path = self.by_key[key].path if key else None
        return str(self._fingerprints.located(path)) if path else ""

    def _in_order(self, instances: Iterable[Instance]) -> list[str]:
        """Ordered by a digest, so that further instances leave the order of the others as it is."""
        return sorted((one.key for one in instances), key=self._digest)

    def _set_aside(self, keys: list[str], share: float) -> list[str]:
        """The instances to hold out. One that has been measured stays on its side."""
        wanted = max(round(share * len(keys)), 1)
        wanted = min(wanted, len(keys) - 1)  # the search needs one
        kept = [key for key in keys if key in self.used and self.used[key]["held_out"]]
        free = [key for key in reversed(keys) if key not in self.used]
        return kept + free[: max(wanted - len(kept), 0)]

    def _digest(self, text: str) -> str:
        return hashlib.sha256(f"{self._seed} {text}".encode()).hexdigest()
