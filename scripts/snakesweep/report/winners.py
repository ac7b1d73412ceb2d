"""The table of `per_instance`, for the console and for the page."""

import itertools

from snakesweep.analysis.winners import Winners
from snakesweep.model.config import setting_text
from snakesweep.model.numbers import brief, clamped
from snakesweep.model.objective import Objective
from snakesweep.report import verdict, words
from snakesweep.stats.claims.judgement import Advice
from snakesweep.store.files import Json
from snakesweep.store.stored import WIDE

#: The console lists this many instances.
_SHOWN = 40
#: The page has this many colours for configs, and its scale reaches at least this gain.
_COLOURS, _LEAST_REACH = 6, 0.1


def table_lines(table: Json, objective: Objective) -> list[str]:
    """`table` is `Winners.to_json`."""
    listed = table["instances"]
    has_advice = any(one["advice"] for one in listed)
    rows = [["instance", "id", objective.label, "gain over the baseline", "advice", "config"]]
    rows += (
        [one["instance"], one["id"], *_cells(one, objective), one["advice"], _label(one)]
        for one in listed[:_SHOWN]
    )
    rows = rows if has_advice else [[*row[:3], row[-1]] for row in rows]
    lines = [f"{headline(table)}:", *(f"  {line}" for line in words.aligned(rows))]
    if listed[_SHOWN:]:
        lines.append(f"  and {len(listed) - _SHOWN:,} more in winners.csv")
    ending = [over_single(table), undecided(table), "`snakesweep best --instance X` prints one."]
    return [*lines, *filter(None, ending)]


def headline(table: Json) -> str:
    listed = table["instances"]
    configs = words.count(len({one["id"] for one in listed} - {""}), "config")
    return f"The winners of {words.count(len(listed), 'instance')}, {configs} in all"


def over_single(table: Json) -> str | None:
    """What the table gains over the best single config."""
    if not table["single"]:
        return "No single config has worked on every instance."
    single = f"the best single config, id {table['single']}"
    if {one["id"] for one in table["instances"]} == {table["single"]}:
        return f"One config serves them all: id {table['single']}."
    if not (found := table["over_single"]) or found["seen"] is None:
        return None
    if found["claim"]:
        return f"The table's gain: {verdict.compared(found['claim'], single)}."
    seen = f"{brief(100 * abs(found['seen']), 3)}% {'better' if found['seen'] >= 0 else 'worse'}"
    return f"The table seems {seen} than {single}, but too few fresh runs show that."


def undecided(table: Json) -> str | None:
    count = sum(one["advice"] == Advice.UNDECIDED for one in table["instances"])
    if not count:
        return None
    return (
        "An undecided winner is a best guess: the baseline fails or misses a limit there, or there "
        "are too few fresh runs. For more of those, set 'confirm', as in confirm: 30."
    )


def page_table(winners: Winners) -> Json:
    """Each winner's gain and that of the best single config, in percent of the drawing's width."""
    table, objective = winners.to_json(), winners.data.objective
    singles = [winners.seen_gain(table["single"], one.instance) for one in winners.rows]
    own = [
        [one[end] for end in ("gain", "low", "high") if one[end] is not None]
        for one in table["instances"]
    ]
    seen = [winners.seen_gain(one["id"], one["instance"]) for one in table["instances"]]
    shares = [share for share in (*singles, *seen, *itertools.chain(*own)) if share is not None]
    low, high = clamped(min(shares, default=0.0), -1.0, 0.0), max([*shares, _LEAST_REACH])
    ids = list(dict.fromkeys(one["id"] for one in table["instances"]))

    def place(share: float | None) -> float | None:
        return None if share is None else round(100 * (max(share, low) - low) / (high - low), 1)

    rows = [
        one
        | {
            "cells": _cells(one, objective),
            "label": _label(one),
            "colour": ids.index(one["id"]) % _COLOURS,
        }
        | {"places": [*map(place, ends)], "seen": place(guess), "single": place(single)}
        for one, ends, guess, single in zip(table["instances"], own, seen, singles, strict=True)
    ]
    return {
        "headline": headline(table),
        "rows": rows,
        "zero": place(0.0),
        "ends": [f"{100 * end:z.0f}%" for end in (low, high)],
        "single": table["single"],
        "over_single": over_single(table),
        "undecided": undecided(table),
    }


def _label(one: Json) -> str:
    """Its values by name; in a wide space, its changes from the baseline."""
    if not one["params"] or len(one["params"]) > WIDE:
        return str(one["args"] or "")
    return " ".join(setting_text(name, value) for name, value in one["params"].items())


def _cells(one: Json, objective: Objective) -> tuple[str, str]:
    """Its figure and its gain."""
    if one["estimate"] is None:
        return "no result", ""
    figure = words.with_interval(objective, one["estimate"])[0]
    if one["gain"] is None or one["advice"] == Advice.KEEP:
        return figure, ""
    gain, low, high = (f"{brief(100 * one[end], 3)}%" for end in ("gain", "low", "high"))
    return figure, gain if low == high else f"{gain} ({low} to {high})"
