"""What the planner has decided of a config, as opposed to what happened in its runs."""

from enum import StrEnum


class Standing(StrEnum):
    """Every one but the first stands in the `notes` of results.csv, in place of the outcome."""

    IN = "in"
    #: It lacks runs, as it was behind.
    RACED = "raced"
    #: It lacks a run, which was stopped once it had taken too long to win.
    CAPPED = "capped"
    OVER_LIMIT = "over-limit"


def split_notes(notes: str) -> tuple[str, Standing]:
    """The outcome and the standing that a row's `notes` mean."""
    if notes in (Standing.RACED, Standing.OVER_LIMIT):
        return "ok", Standing(notes)
    return notes, Standing.CAPPED if notes == Standing.CAPPED else Standing.IN
