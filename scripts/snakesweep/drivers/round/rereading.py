"""Stored runs whose output is read otherwise today, as the unit beside a figure is now seen."""

import itertools
from collections.abc import Iterable
from pathlib import Path

from snakesweep.model.run import Run
from snakesweep.run.measure import reading_for
from snakesweep.run.spec import Measure
from snakesweep.store.files import read_json, tail

#: So many runs are read again, each from this much of the end of its output.
_RUNS, _BYTES = 20, 65_536


class Rereading:
    def __init__(self, measure: Measure, folders: Iterable[Path]) -> None:
        #: Why the stored figures cannot stand beside new ones, if so.
        self.conflict: str | None = None
        #: By name, the unit of each figure that was stored without it.
        self.units: dict[str, str] = {}
        for folder in itertools.islice(folders, _RUNS) if measure.get("patterns") else ():
            self._read(measure, folder)

    def with_units(self, run: Run) -> Run:
        if not self.units or not run.units:
            return run
        return run._replace(units={n: own or self.units.get(n, "") for n, own in run.units.items()})

    def _read(self, measure: Measure, folder: Path) -> None:
        stored = (read_json(folder / "meta.json") or {}).get("measure", {})
        reading = reading_for(measure)
        if feed := reading.reader(measure["stream"]):
            feed(tail(folder / f"{measure['stream']}.txt", _BYTES))
        today = reading.result()
        now, then = today["elapsed"], stored.get("elapsed")
        if None not in (now, then) and now != then:
            self.conflict = (
                f"the time of {folder.name} was read without its unit, as {then:g} for {now:g} s"
            )
        for name, unit in today["units"].items():
            was_bare = unit and stored.get("units", {}).get(name) == ""
            if was_bare and self.units.setdefault(name, unit) != unit:
                self.conflict = f"the {name} of {folder.name} was read without its unit, {unit}"
