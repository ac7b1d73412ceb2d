"""Figures with enough digits that those which differ look different. See also assets/text.js."""

from collections.abc import Callable, Iterable

from snakesweep.records.numbers import brief

#: Past this, figures differ by the rounding of their arithmetic.
MOST_DIGITS = 12


def formatter(values: Iterable[float | None], fewest: int = 4) -> Callable[[float], str]:
    """For figures that are read side by side."""
    known = {value for value in values if value is not None}

    def kinds(digits: int) -> int:
        return len({float(brief(value, digits)) for value in known})

    wanted = kinds(MOST_DIGITS)
    digits = next((n for n in range(fewest, MOST_DIGITS) if kinds(n) >= wanted), MOST_DIGITS)
    return lambda value: brief(value, digits)
