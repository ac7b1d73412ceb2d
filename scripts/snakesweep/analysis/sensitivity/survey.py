"""What the analyses of one round share, each worked out on first use. No pandas here."""

from functools import cached_property

from snakesweep.analysis.sensitivity.axes import Observations, gather_observations
from snakesweep.analysis.sensitivity.drift import Drift, Timeline, find_drift
from snakesweep.store.stored import RoundData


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
        """Whether the search's repetitions show less noise than there is."""
        data = self.data
        return data.objective.is_timed and not (data.info.interleaved or data.is_steady)
