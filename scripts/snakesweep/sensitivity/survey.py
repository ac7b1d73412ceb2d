"""What the analyses of one round share, each worked out on first use. No pandas here."""

from functools import cached_property

from snakesweep.ledger.stored import RoundData
from snakesweep.sensitivity.axes import Observations, gather_observations
from snakesweep.sensitivity.drift import Drift, Timeline, find_drift

#: Unless more drift is detected, at most this logarithm of a trend is put down to the machine.
_DRIFT_ALLOWED = 0.2


class Survey:
    def __init__(self, data: RoundData) -> None:
        self.data = data

    @cached_property
    def observations(self) -> Observations:
        return gather_observations(self.data)

    @cached_property
    def timeline(self) -> Timeline:
        return Timeline(self.data)

    @cached_property
    def drift(self) -> Drift:
        return (
            find_drift(self.data, self.observations, self.timeline)
            if self.timeline.usable
            else Drift()
        )

    @property
    def back_to_back(self) -> bool:
        return self.data.evidence.back_to_back

    def drift_between(self, one: str, other: str) -> float:
        """The share that the machine may have put between two configs' times in the search."""
        if not self.data.objective.uses_time or self.data.objective.aggregate:
            return 0.0
        slope, places = self._trend
        return slope * abs(places.get(one, 0.0) - places.get(other, 0.0))

    @cached_property
    def _trend(self) -> tuple[float, dict[str, float]]:
        slope = min(abs(self.timeline.raw_slope()), _DRIFT_ALLOWED)
        slope = max(slope, abs(self.drift.slope or 0.0) * self.drift.detected)
        return slope, dict(zip(self.data.rows, self.timeline.row_place.tolist(), strict=True))
