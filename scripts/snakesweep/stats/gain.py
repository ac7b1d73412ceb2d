"""A gain, its interval and its verdict."""

import math
from typing import Any, NamedTuple


class Gain(NamedTuple):
    """Positive when better."""

    value: float
    low: float
    high: float
    #: A share of the other's value; else, where that may be zero, in the objective's units.
    relative: bool = True
    #: The standard error of `value`.
    error: float = 0.0

    @property
    def verdict(self) -> str:
        if self.low > 0:
            return "better"
        return "worse" if self.high < 0 else "unclear"

    def is_under(self, tolerance: float) -> bool:
        """Whether it is shown to be too small to matter, or a loss."""
        return self.high <= 0 or (self.relative and self.high < tolerance)

    def passes(self, tolerance: float) -> bool | None:
        """A gate's answer for the largest loss that it tolerates. None while that is undecided."""
        if self.low >= 0 or (self.relative and self.low > -tolerance):
            return True
        if self.high < 0 and (not self.relative or self.value < -tolerance):
            return False
        return None

    def spanning(self, low: float, high: float) -> "Gain":
        """With an interval that also holds this one."""
        return self._replace(low=min(self.low, low), high=max(self.high, high))

    def widened(self, share: float) -> "Gain":
        return self._replace(low=self.low - share, high=self.high + share)

    @property
    def is_known(self) -> bool:
        """False for an interval that says nothing: one from a great loss to a great gain."""
        is_vast = self.relative and self.high - self.low > _VAST and self.verdict == "unclear"
        return not is_vast and math.isfinite(self.high - self.low)


#: The width of such an interval, as a share of the other's value.
_VAST = 3.0
NO_GAIN = Gain(0.0, 0.0, 0.0)


def gain_json(gain: Gain | None) -> dict[str, Any]:
    figures = gain[:3] if gain and gain.relative else (None, None, None)
    verdict = gain.verdict if gain else "unclear"
    return {**dict(zip(("gain", "low", "high"), figures, strict=True)), "verdict": verdict}
