"""Settings for `snakesweep sweep -L level 1,5,9 -- gzip -{level} data`, which needs no file."""

import re
from collections.abc import Mapping, Sequence

from snakesweep.errors import SweepError
from snakesweep.model.limit import BUILT_IN_METRICS
from snakesweep.model.objective import objective_named

#: With no budget given, a run is killed only after this long.
_BUDGET = "24h"


def one_line_settings(
    lists: Sequence[tuple[str, str]],
    ranges: Sequence[tuple[str, str, str]],
    step: str | None = None,
) -> dict[str, object]:
    entries: list[tuple[str, object]] = [
        (name, [value.replace("\\,", ",") for value in re.split(r"(?<!\\),", values)])
        for name, values in lists
    ]
    for name, *ends in ranges:
        is_whole = all(re.fullmatch(r"[+-]?\d+", end) for end in (*ends, step or "1"))
        spec: dict[str, object] = {"int" if is_whole else "float": ends}
        if step:
            spec["step"] = step
        entries.append((name, spec))
    names = [name for name, _ in entries]
    if twice := [name for name in names if names.count(name) > 1]:
        raise SweepError(f"the parameter '{twice[0]}' is given twice. Keep one -L or -P for it.")
    return {"space": dict(entries)}


def one_line_defaults(told: Mapping[str, object]) -> dict[str, object]:
    """What the form assumes where `told`, the settings that the user gave, is silent."""
    defaults: dict[str, object] = {
        "args": "",
        "budget": told.get("timeout", _BUDGET),
        "keep": "logs",
    }
    if str(told.get("measure", "wall")).lower() in ("wall", "none"):
        # Any other metric is one that the program reports.
        asked = objective_named(str(told.get("objective", "min-elapsed"))).label
        if asked in BUILT_IN_METRICS or "sizes" in told:
            defaults["measure"] = "wall"
            if "tradeoff" not in told:
                defaults["objective"] = "min-elapsed"
    return {key: value for key, value in defaults.items() if key not in told}
