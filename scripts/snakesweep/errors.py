"""The one exception that users see, and the words that go into it."""

import difflib
from collections.abc import Iterable


class SweepError(Exception):
    """A fault that the user can mend. The message names the cause and the remedy."""


def nearest(word: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    by_folded = {name.casefold(): name for name in known}
    close = difflib.get_close_matches(word.casefold(), by_folded, n=1, cutoff=cutoff)
    return by_folded[close[0]] if close else None


def suggestion(word: str, known: Iterable[str]) -> str:
    """A closing sentence for a message about the unknown name `word`."""
    names = list(known)
    close = nearest(word, names)
    return f"Did you mean '{close}'?" if close else f"Choose from: {', '.join(names)}."


def explain(error: SweepError | OSError) -> str:
    """One line for an error of ours or of the file system."""
    if isinstance(error, SweepError):
        return str(error)
    place = f" ({error.filename})" if error.filename else ""
    return (
        f"{error.strerror or error}{place}. What was measured is kept: "
        "mend this and run the same command again."
    )
