"""A gain, its interval and its verdict."""

import math
from typing import Any, NamedTuple

#: A gain that is surely below this share is not worth a change.
NEGLIGIBLE = 0.01


class Gain(NamedTuple):
    """Positive when better."""

    value: float
    low: float
    high: float
    #: A share of the other's value; else, where that may be zero, in the objective's units.
    relative: bool = True

    @property
    def verdict(self) -> str:
        return "better" if self.low > 0 else "worse" if self.high < 0 else "unclear"

    @property
    def is_negligible(self) -> bool:
        """Whether it is shown to be too small to matter, or a loss."""
        return self.high < NEGLIGIBLE if self.relative else self.high <= 0

    @classmethod
    def of(cls, value: float, *ends: float, relative: bool = True) -> "Gain | None":
        """None unless all is finite."""
        if not all(map(math.isfinite, (value, *ends))):
            return None
        return cls(value + 0.0, min(value, *ends) + 0.0, max(value, *ends) + 0.0, relative)

    def widened(self, share: float) -> "Gain":
        return self._replace(low=self.low - share, high=self.high + share)


def gain_from_logs(log_ratio: float, reach: float, sign: int) -> Gain | None:
    if abs(log_ratio) + reach > 700:
        return None
    return Gain.of(*(sign * math.expm1(log_ratio + side * reach) for side in (0, -1, 1)))


def gain_from_difference(won: float, reach: float, reference: float) -> Gain | None:
    scale = abs(reference) or 1.0
    return Gain.of(*((won + side * reach) / scale for side in (0, -1, 1)), relative=bool(reference))


def gain_json(gain: Gain | None) -> dict[str, Any]:
    figures = gain[:3] if gain and gain.relative else (None, None, None)
    verdict = gain.verdict if gain else "unclear"
    return {**dict(zip(("gain", "low", "high"), figures, strict=True)), "verdict": verdict}
