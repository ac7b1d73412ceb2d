"""A run's answer: the things that `agree` names, which must equal the baseline's."""

import hashlib
import math
from collections.abc import Mapping

STDOUT, EXIT_CODE = "stdout", "exit_code"
#: Two numbers agree if they differ by no more than this share: half a unit of the sixth digit.
_TOLERANCE = 5e-6
#: An answer holds this much of stdout's end, beside a digest of all of it.
_SHOWN_BYTES = 60

Answer = Mapping[str, str | float | None]


class OutputDigest:
    def __init__(self) -> None:
        self._digest, self._end, self._size = hashlib.sha256(), b"", 0

    def add(self, data: bytes) -> None:
        self._digest.update(data)
        self._end = (self._end + data[-_SHOWN_BYTES:])[-_SHOWN_BYTES:]
        self._size += len(data)

    def described(self) -> str:
        """The same text for the same bytes, and one that a person can compare."""
        end = repr(self._end)[1:]
        if self._size <= _SHOWN_BYTES:
            return end
        return f"{self._size:,} bytes (sha256 {self._digest.hexdigest()[:16]}) that end in {end}"


def difference(answer: Answer, expected: Answer) -> str:
    """In words; empty if they agree."""
    for name, theirs in expected.items():
        own = answer.get(name)
        if isinstance(own, int | float) and isinstance(theirs, int | float):
            if math.isclose(own, theirs, rel_tol=_TOLERANCE):
                continue
        elif own == theirs:
            continue
        return f"its {name} is {_text(own)}, and the baseline's is {_text(theirs)}"
    return ""


def figure_named(name: str, figures: Mapping[str, float | None]) -> float | None:
    """In any letter case."""
    return next((value for key, value in figures.items() if key.lower() == name.lower()), None)


def _text(value: str | float | None) -> str:
    if value is None:
        return "missing"
    return value if isinstance(value, str) else f"{value:.10g}"
