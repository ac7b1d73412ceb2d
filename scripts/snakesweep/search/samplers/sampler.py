"""What a sampler is, and what it learns from."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from snakesweep.model.config import Config
from snakesweep.model.space.parameter import Floats
from snakesweep.stats.ranking import Prior, Ranking


class Results(NamedTuple):
    """The arrays have an entry for each of `ids`. A config with no finite loss has failed."""

    ids: Sequence[str]
    ranking: Ranking
    timed_out: NDArray[np.bool_]
    #: A column for each limit, with its `Limit.excess`; and one for each objective of a trade-off,
    #: with its loss. NaN where that is not known.
    excess: Floats
    traded: Floats
    #: For each limit, the deviation of one run's excess; and how many of those a config must lie
    #: within it, for the runs after the search to show that it does.
    limit_noise: Sequence[float] = ()
    margin: float = 0.0
    #: Whether each has yet to meet an instance that keeps catching others. None without one.
    untested: NDArray[np.bool_] | None = None
    #: Whether repetitions of a config have differed.
    repeats_differ: bool = False


class ExpectedLimits(NamedTuple):
    """What a model makes of noisy limits. Each list has an entry for each limit."""

    #: By id, a config's `Limit.excess` without the luck of its runs.
    excess: Mapping[str, list[float]] = {}
    #: The deviation of one run's excess.
    noise: Sequence[float] = ()


class Sampler(Protocol):
    #: Whether its choices depend on the results so far.
    adaptive: bool
    #: What its model expects of each config that has results, going by the other configs.
    prior: Prior | None
    limits: ExpectedLimits

    @property
    def exhausted(self) -> bool: ...

    def prepare(
        self, count: int, results: Callable[[], Results], runs_left: float
    ) -> Callable[[], None] | None:
        """The slow work, if any, that must precede `take`. That work reads no shared state.

        `runs_left` is about how many more runs the search can afford.
        """

    def take(self, count: int) -> list[Config]: ...


class ListSampler:
    """The rest of a draw that is too large to write out before the first run."""

    adaptive = False
    prior: Prior | None = None
    limits = ExpectedLimits()

    def __init__(self, configs: Iterator[Config]) -> None:
        self._configs = configs
        self._next = next(configs, None)

    @property
    def exhausted(self) -> bool:
        return self._next is None

    def prepare(self, count: int, results: Callable[[], Results], runs_left: float) -> None:
        return None

    def take(self, count: int) -> list[Config]:
        taken = [self._next, *itertools.islice(self._configs, count - 1)] if self._next else []
        self._next = next(self._configs, None)
        return taken
