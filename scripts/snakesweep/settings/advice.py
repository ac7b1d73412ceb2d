"""Settings that hardly do what their author expects: warnings, and errors about variables."""

import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from snakesweep import limits
from snakesweep.errors import SweepError
from snakesweep.model.space.space import Space
from snakesweep.settings.declaration import SETTINGS, value_of
from snakesweep.settings.recipe import Recipe
from snakesweep.settings.template import variables
from snakesweep.settings.validation import canonical_key

_DOLLAR = re.compile(r"\$\{?(?!ORIGIN\b)([A-Za-z_]\w*)\}?")
#: Programs that give `$name` a meaning themselves.
_READS_DOLLARS = re.compile(r"(ba|z|da|k|t?c|fi|s)?sh|[gm]?awk|perl|ruby|php|jq|make|Rscript")
_BUILD_TOOLS = ("make", "gmake", "cmake", "ninja", "meson", "scons", "cargo", "mvn", "gradle")
_RUNLEDGER_FILE = ".runledger.toml"


def advice(
    given: Mapping[str, Any], recipe: Recipe, space: Space | None, workdir: Path
) -> list[str]:
    found = [*_about_variables(recipe), *_about_runledger(given, workdir / _RUNLEDGER_FILE)]
    tool = os.path.basename(next(iter(recipe.build), ""))
    if tool in _BUILD_TOOLS and not (given.keys() & {"inputs", "freeze"} or recipe.revision):
        found.append(
            f"the sources that {tool} reads are not named, so an edit of them goes unseen; "
            "list them in 'inputs'"
        )
    if space and (search := value_of(given, "search")) != "grid":
        found += [
            f"'steps' of the parameter '{parameter.name}' has no effect under search: {search}. "
            "To keep to levels, list them, or give 'step', their distance"
            for parameter in space.parameters
            if parameter.steps
        ]
    return list(dict.fromkeys(found))


def _about_variables(recipe: Recipe) -> Iterator[str]:
    """Raises SweepError where a run would lack the value that it is meant to get."""
    templates = recipe.templates
    for setting, words in templates.items():
        if unset := variables(words) - os.environ.keys():
            raise SweepError(
                f"the setting '{setting}' uses {{env:{min(unset)}}}, and that variable is not set. "
                f"Export it; for an empty value, run: export {min(unset)}="
            )
        if setting in ("launcher", "bin_template", "command", "args"):
            line = (*recipe.launcher, *(recipe.bin_template or recipe.command), *words)
        else:
            line = () if setting in ("env", "sizes") else words
        # A shell that is given a script file passes its arguments on as they are.
        readers = [name for name in map(os.path.basename, line) if _READS_DOLLARS.fullmatch(name)]
        has_code = any(re.fullmatch(r"-[a-z]*c", word) for word in line)
        if any(has_code or name == "ssh" or not name.endswith("sh") for name in readers):
            continue
        for match in filter(None, map(_DOLLAR.search, words)):
            fault = (
                f"the setting '{setting}' holds {match[0]}, which stays as typed, as no shell "
                f"reads it. For the variable, write {{env:{match[1]}}}"
            )
            is_code = len(match.string.split()) > 1
            if match[1] in os.environ and not is_code:
                raise SweepError(f"{fault}; for the text itself, make it a parameter's value.")
            yield fault


def _about_runledger(given: Mapping[str, Any], path: Path) -> Iterator[str]:
    if not os.path.isfile(path):
        return
    try:
        with path.open(encoding="utf-8-sig") as file:
            entries = dict(_entries(tomllib.loads(file.read(limits.SETTINGS_BYTES))))
    except (OSError, ValueError, RecursionError):
        yield f"{path.name} is not read. Move what it sets, such as 'objective', to the settings"
        return
    if left := [f"{k}: {v}" for k, v in entries.items() if k in SETTINGS and k not in given]:
        yield f"{path.name} is not read. Move these to the settings: {', '.join(left)}"
    elif not entries.keys() & given.keys():
        yield f"{path.name} is not read. Move what it sets to the settings, and delete it"


def _entries(table: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, dict) and key not in ("env", "measure"):
            yield from _entries(value)
        else:
            yield canonical_key(key), value
