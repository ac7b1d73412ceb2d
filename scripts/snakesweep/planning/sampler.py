"""Where the search gets configs that the round does not hold yet."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from typing import Protocol

from snakesweep.planning.standings import Standings
from snakesweep.records.config import Config


class Sampler(Protocol):
    #: Whether its choices depend on the results so far.
    adaptive: bool

    @property
    def exhausted(self) -> bool: ...

    def prepare(
        self, count: int, standings: Standings, losses: Mapping[str, float]
    ) -> Callable[[], None] | None:
        """The slow work, if any, that must precede `take`. That work reads no shared state."""

    def take(self, count: int) -> list[Config]: ...


class ListSampler:
    """The rest of a draw that is too large to write out before the first run."""

    adaptive = False

    def __init__(self, configs: Iterator[Config]) -> None:
        self._configs = configs
        self._next = next(configs, None)

    @property
    def exhausted(self) -> bool:
        return self._next is None

    def prepare(self, count: int, standings: Standings, losses: Mapping[str, float]) -> None:
        return None

    def take(self, count: int) -> list[Config]:
        taken = [self._next, *itertools.islice(self._configs, count - 1)] if self._next else []
        self._next = next(self._configs, None)
        return taken
