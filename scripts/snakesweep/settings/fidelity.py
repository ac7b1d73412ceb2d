"""The setting `fidelity`: a name, and its levels from the cheapest to the real job."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from snakesweep.errors import SweepError
from snakesweep.model.numbers import typed
from snakesweep.settings.template import BUILT_IN, PER_INSTANCE

_MOST_LEVELS = 12
_EXAMPLE = "as in fidelity: {epochs: [3, 9, 27]}"


def read_fidelity(
    given: Mapping[str, Any], parameters: Collection[str]
) -> tuple[str, tuple[str, ...]]:
    """Both are empty without the setting."""
    if "fidelity" not in given:
        return "", ()
    if len(given["fidelity"]) != 1:
        raise SweepError(f"the setting 'fidelity' takes one name with its levels, {_EXAMPLE}.")
    ((name, levels),) = given["fidelity"].items()
    levels = [levels] if isinstance(levels, str) else levels
    if not isinstance(levels, list) or not all(
        isinstance(one, str) and one.strip() for one in levels
    ):
        raise SweepError(f"the levels of '{name}' must be a list of numbers or words, {_EXAMPLE}.")
    if not re.fullmatch(r"[^\W\d][\w.-]*", name) or name in (
        *BUILT_IN,
        *PER_INSTANCE,
        "args",
        "port",
    ):
        raise SweepError(f"the setting 'fidelity' cannot have the name '{name}'. Choose another.")
    if name in parameters:
        raise SweepError(
            f"'{name}' is both a parameter and the name in 'fidelity'. Take it out of 'space'."
        )
    if not 2 <= len(levels) <= _MOST_LEVELS:
        raise SweepError(
            "the setting 'fidelity' has "
            f"{'one level' if len(levels) == 1 else f'{len(levels)} levels'}. "
            f"List from 2 to {_MOST_LEVELS}, the cheapest first and the real job last, {_EXAMPLE}."
        )
    values = [typed(level) for level in levels]
    if twice := [level for place, level in enumerate(levels) if values[place] in values[:place]]:
        raise SweepError(f"the setting 'fidelity' repeats the level {twice[0]}. List each once.")
    if given.get("tradeoff") or given.get("race") is False:
        other = "'tradeoff'" if given.get("tradeoff") else "race: false"
        raise SweepError(
            f"'fidelity' drops configs on cheap runs, and {other} needs them all. Leave one of the "
            "two out."
        )
    return name, tuple(levels)


def check_fidelity_used(name: str, used: Collection[str]) -> None:
    if name and name not in used:
        raise SweepError(
            f"nothing uses '{name}', the name in 'fidelity', so all levels would be the same. "
            f"Put {{{name}}} in 'command' or 'args'."
        )
