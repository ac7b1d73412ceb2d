"""The one record of the runs that have been admitted, and of how far each has got."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from snakesweep.model.plan import PlannedRun


class Batch(NamedTuple):
    """Some runs of one config. A stage observes them together, once all have ended."""

    runs: tuple[PlannedRun, ...]
    #: The slots that each takes.
    width: int

    @property
    def config_id(self) -> str:
        return self.runs[0].config_id


class InFlight:
    def __init__(self) -> None:
        self._batches: dict[PlannedRun, Batch] = {}
        self._waiting: set[PlannedRun] = set()
        self._ended: set[PlannedRun] = set()
        #: The first run of each batch that no driver has been given yet.
        self._held: set[PlannedRun] = set()
        self._per_config: Counter[str] = Counter()

    def __contains__(self, run: PlannedRun) -> bool:
        return run in self._batches

    def __iter__(self) -> Iterator[PlannedRun]:
        return iter(self._batches)

    def __len__(self) -> int:
        return len(self._batches)

    def add(self, batch: Batch) -> None:
        self._batches.update(dict.fromkeys(batch.runs, batch))
        self._waiting.update(batch.runs)
        self._per_config[batch.config_id] += len(batch.runs)

    def hold(self, batch: Batch, *, is_held: bool) -> None:
        if is_held:
            self._held.add(batch.runs[0])
        else:
            self._held.discard(batch.runs[0])

    def start(self, run: PlannedRun) -> None:
        self._waiting.discard(run)

    def end(self, run: PlannedRun) -> None:
        self._waiting.discard(run)
        self._ended.add(run)

    def remove(self, batch: Batch) -> None:
        for run in batch.runs:
            del self._batches[run]
        self._waiting.difference_update(batch.runs)
        self._ended.difference_update(batch.runs)
        self._per_config[batch.config_id] -= len(batch.runs)
        if not self._per_config[batch.config_id]:
            del self._per_config[batch.config_id]

    def has_ended(self, run: PlannedRun) -> bool:
        return run in self._ended

    def count(self, config_id: str) -> int:
        return self._per_config.get(config_id, 0)

    def configs(self) -> int:
        return len(self._per_config)

    def waiting(self) -> int:
        """The runs that have not begun."""
        return len(self._waiting)

    def widest_waiting(self) -> int:
        return max((self._batches[run].width for run in self._waiting), default=0)

    def load(self) -> int:
        """Slots spoken for. A batch holds one until it is observed, so that planning sees it."""
        return sum(
            batch.width * max(sum(run not in self._ended for run in batch.runs), 1)
            for first, batch in self._batches.items()
            if first == batch.runs[0] and first not in self._held
        )
