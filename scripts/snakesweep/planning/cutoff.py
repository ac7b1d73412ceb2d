"""The anytime cutoff: whether more work still fits before the deadline."""

import math
from typing import NamedTuple


class Cutoff(NamedTuple):
    """A config that did not start, and the numbers that decided so."""

    id: str
    spent: float
    estimate: float
    margin: float
    reserved: float


class Deadline(NamedTuple):
    """All in seconds from the start of the process."""

    elapse: float | None = None
    #: The setting, or the time that closing is expected to take if that is more.
    margin: float = 2.0
    #: Kept for the stages that follow the present one.
    reserved: float = 0.0

    @property
    def end(self) -> float:
        """When the present stage must be done."""
        return math.inf if self.elapse is None else self.elapse - self.margin - self.reserved

    def fits(self, spent: float, estimate: float) -> bool:
        return spent + estimate <= self.end

    def cutoff(self, config_id: str, spent: float, estimate: float) -> Cutoff:
        return Cutoff(config_id, spent, estimate, self.margin, self.reserved)
