"""One side of a comparison: a config of a round, with the runs that stand for it."""

from functools import cached_property

from snakesweep.errors import SweepError, suggestion
from snakesweep.model.plan import CONFIRM
from snakesweep.model.run import Run
from snakesweep.stats.fold import summarise_runs
from snakesweep.store.files import Json, read_json, read_json_lines
from snakesweep.store.naming import id_named
from snakesweep.store.stored import RoundData

_HOSTS_READ = 30
#: Fresh runs stand for a winner if they cover this many of its instances, or all.
_ENOUGH_INSTANCES = 20


class Side:
    """A config of a round; with no `config_id`, its winner."""

    def __init__(self, data: RoundData, config_id: str | None = None) -> None:
        self.data, winner = data, data.best()
        config_id = config_id and id_named(data, config_id)
        only = next(iter(data.rows)) if len(data.rows) == 1 else None
        if not (name := config_id or (winner.id if winner else only)):
            raise SweepError(f"{data.round.name} has no winner. Name a config as ROUND:ID.")
        later = [run for run in data.later_runs if run.id == name and run.stage == CONFIRM]
        if name not in data.rows and not later:
            remedy = suggestion(name, list(data.rows)[:50])
            raise SweepError(f"{data.round.name} has no result for id '{name}'. {remedy}")
        self.is_winner = not config_id
        self.id, self.label = name, f"{data.round.name}:{name}"
        self.runs = sorted([*data.runs.get(name, ()), *later], key=lambda run: run.ended)
        #: Of how many configs it was picked as the best, by these very runs.
        self.picked_from = 1 if config_id else len(data.rows)
        if self.picked_from > 1 and data.judgement.is_confirmed:
            fresh = data.evidence.fresh(name)
            covered = len({run.instance for run in fresh})
            if covered >= min(data.info.instances, _ENOUGH_INSTANCES):
                self.runs, self.picked_from = fresh, 1

    @cached_property
    def fault(self) -> str | None:
        """Why it has no result."""
        objective, row = self.data.objective, self.data.rows.get(self.id)
        if row and row.estimate is None:
            return row.status
        bad = (run for run in self.runs if not run.is_sound(objective) and not run.is_bound)
        return next((run.status(objective) for run in bad), None)

    @cached_property
    def sound(self) -> list[Run]:
        return [run for run in self.runs if run.is_sound(self.data.objective)]

    @cached_property
    def values(self) -> list[float]:
        return [run.value(self.data.objective) or 0.0 for run in self.sound]

    @cached_property
    def by_instance(self) -> dict[str, float]:
        if not self.sound:
            return {}
        row = summarise_runs(self.sound, self.data.objective, 0.0)
        return dict(zip(row.instances, row.values, strict=False))

    @property
    def estimate(self) -> float | None:
        if self.sound:
            return summarise_runs(self.sound, self.data.objective, 0.0).estimate
        return self.data.rows[self.id].estimate if self.id in self.data.rows else None

    @cached_property
    def hosts(self) -> list[str]:
        sample = self.runs[:: len(self.runs) // _HOSTS_READ + 1]
        metas = (read_json(self.data.round.snapshots.path / r.name / "meta.json") for r in sample)
        return sorted({meta["host"] for meta in metas if meta and "host" in meta})

    @cached_property
    def digests(self) -> dict[str, str | None]:
        return {line["instance"]: line["sha256"] for line in self._instance_lines}

    @property
    def listed_instances(self) -> list[str]:
        """Those on which any config of its round has run, but for the held-out ones."""
        return [line["instance"] for line in self._instance_lines if not line["held_out"]]

    @cached_property
    def _instance_lines(self) -> list[Json]:
        return list(read_json_lines(self.data.round.instances_jsonl))
