"""What a measured id means, and whether new settings still mean the same by it."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from snakesweep.model.config import Config
from snakesweep.model.run import Run
from snakesweep.run.content import Content
from snakesweep.run.variables import shell_line
from snakesweep.settings.conda import scripts_of, source_of
from snakesweep.settings.declaration import SETTINGS, NewRound, value_of
from snakesweep.settings.model import Settings
from snakesweep.settings.recipe import InvalidConfig, Recipe
from snakesweep.store.files import Json
from snakesweep.store.fingerprint import Fingerprints

#: How many of an old round's outputs are read again, and how much of each.


def meaning_of(settings: Settings, fingerprints: Fingerprints) -> Json:
    """The entry `meaning` of round.json: all that the round's results depend on."""
    recipe = settings.recipe.to_json()
    meaning = {
        name: value_of(settings.given, name)
        for name, declared in SETTINGS.items()
        if declared.new_round is NewRound.ON_CHANGE and name not in recipe
    }

    def digest(path: Path) -> str | None:
        return fingerprints.entry(fingerprints.label(path))["sha256"]

    meaning |= {
        "workdir": str(settings.workdir),
        "recipe": recipe,
        "parameters": sorted(settings.space.names) if settings.space else None,
        "instances": settings.instances is not None,
        "timeout": settings.time_limit,
        "memory": settings.memory,
        "conda": _environment_of(settings),
        "cwd": "{run_dir}" if settings.own_folder else fingerprints.label(settings.cwd),
        "stdin": digest(settings.stdin) if settings.stdin else None,
        "inputs": {fingerprints.label(path): digest(path) for path in settings.inputs},
    }
    as_stored: Json = json.loads(json.dumps(meaning))
    return as_stored


def _environment_of(settings: Settings) -> Json | None:
    if not settings.conda:
        return None
    return {
        "source": source_of(settings.conda, settings.workdir),
        "scripts": scripts_of(settings.conda, settings.workdir),
        "packages": settings.environment.packages if settings.environment else None,
    }


def changed_setting(old: Json, new: Json, runs: Sequence[Run]) -> str | None:
    """Why the round of meaning `old`, which holds `runs`, cannot go on. None if it can."""
    old = old | {"recipe": Recipe.from_json(old["recipe"]).to_json()}
    for name, declared in SETTINGS.items():
        if declared.new_round is NewRound.ON_CHANGE and _differs(name, old, new):
            return f"the setting '{name}' changed"
    for name, declared in SETTINGS.items():
        if declared.new_round is NewRound.BY_RULE and (reason := _RULES[name](old, new, runs)):
            return reason
    return None


def _differs(name: str, old: Json, new: Json) -> bool:
    """A round that is older than a setting ran with its default."""
    if name in new["recipe"]:
        return not _alike(old["recipe"][name], new["recipe"][name], old, new)
    default = json.loads(json.dumps(SETTINGS[name].default))
    return bool(old.get(name, default) != new[name])


def _limit_matters(then: float | None, now: float | None, was_reached: bool) -> bool:
    """A lower limit changes results. A higher one does only if a run reached the old one."""
    then, now = then or math.inf, now or math.inf
    return now < then or (now > then and was_reached)


def _changed_timeout(old: Json, new: Json, runs: Sequence[Run]) -> str | None:
    then, now = old["timeout"] or math.inf, new["timeout"] or math.inf
    if _limit_matters(then, now, any(run.outcome == "timeout" for run in runs)):
        return f"'timeout' (by default, 'budget') changed from {then:g} to {now:g}"
    return None


def _changed_memory(old: Json, new: Json, runs: Sequence[Run]) -> str | None:
    was_reached = any(run.outcome == "out-of-memory" for run in runs)
    if _limit_matters(old.get("memory"), new["memory"], was_reached):
        return "the setting 'memory' changed"
    return None


def _changed_conda(old: Json, new: Json, runs: Sequence[Run]) -> str | None:
    then, now = old.get("conda"), new["conda"]
    if then and now and then.get("scripts", now["scripts"]) != now["scripts"]:
        return "the conda environment's pin file or post-deploy script changed"
    if not then or not now or now["packages"] is None:  # a dry run knows no packages
        same = (then and then["source"]) == (now and now["source"])
        return None if same else "the setting 'conda' changed"
    differing = sorted(set(then["packages"]) ^ set(now["packages"]))
    return f"the conda environment changed ({', '.join(differing[:4])})" if differing else None


def _changed_space(old: Json, new: Json, runs: Sequence[Run]) -> str | None:
    if new["parameters"] and old["parameters"] != new["parameters"]:
        return "the space has other parameters than this round"
    return None


def _changed_fidelity(old: Json, new: Json, runs: Sequence[Run]) -> str | None:
    if old["recipe"]["fidelity"] != new["recipe"]["fidelity"]:
        return "the setting 'fidelity' was added, removed or renamed"
    return None


def _changed_instances(old: Json, new: Json, runs: Sequence[Run]) -> str | None:
    if old.get("instances", False) != new["instances"]:
        return f"the setting 'instances' was {'added' if new['instances'] else 'removed'}"
    return None


def _changed_stdin(old: Json, new: Json, runs: Sequence[Run]) -> str | None:
    if _differs("stdin", old, new):
        return "the setting 'stdin' changed"
    return "the content of 'stdin' changed" if old["stdin"] != new["stdin"] else None


def _changed_inputs(old: Json, new: Json, runs: Sequence[Run]) -> str | None:
    if differing := {label for label, _ in old["inputs"].items() ^ new["inputs"].items()}:
        return f"the content of 'inputs' changed ({min(differing)})"
    return None


def _changed_sizes(old: Json, new: Json, runs: Sequence[Run]) -> str | None:
    if new["recipe"]["sizes"].items() - old["recipe"]["sizes"].items():
        return "the setting 'sizes' names a file that this round's runs did not measure"
    return None


#: For each setting that is declared BY_RULE.
_RULES = {
    "timeout": _changed_timeout,
    "memory": _changed_memory,
    "conda": _changed_conda,
    "space": _changed_space,
    "fidelity": _changed_fidelity,
    "instances": _changed_instances,
    "stdin": _changed_stdin,
    "inputs": _changed_inputs,
    "sizes": _changed_sizes,
}


def changed_config(old: Json, new: Json, pairs: Iterable[tuple[Config, Config]]) -> str | None:
    """Why a measured config would now run otherwise. `pairs` has each as it was and as it is."""
    recipes = [Recipe.from_json(meaning["recipe"]) for meaning in (old, new)]
    same_recipe = recipes[0] == recipes[1]
    for before, now in pairs:
        for column in ("omp", "ranks"):
            if getattr(before, column) != getattr(now, column):
                return f"the {column} of id {now.id} changed"
        same_row = before.bin == now.bin and before.args == now.args
        if same_recipe and same_row and before.params == now.params:
            continue
        was, will = _commands(recipes[0], before), _commands(recipes[1], now)
        if not _alike(was[0], will[0], old, new):
            old_line, new_line = shell_line(was[0]), shell_line(will[0])
            return f"the argv of id {now.id} changed from `{old_line}` to `{new_line}`"
        if not _alike(was, will, old, new):
            return f"the env, build, prepare, check or judge of id {now.id} changed"
    return None


def changed_file(
    recorded: Mapping[str, Content], fingerprints: Fingerprints, retrying: bool
) -> str | None:
    """Which recorded file has changed. One that is gone has not: more likely PATH is unset."""
    for label, entry in recorded.items():
        now = fingerprints.entry(label)["sha256"]
        if now not in (None, entry["sha256"]):
            if entry["sha256"]:
                return f"the content of {label} changed"
            if not retrying:
                return f"{label} was missing and is there now"
    return None


def _commands(recipe: Recipe, config: Config) -> list[Any]:
    values = recipe.values(config._replace(level="LEVEL"))  # new levels change no config
    try:
        argv = recipe.argv(config, values)
    except InvalidConfig:
        argv = [config.args]
    return [argv, *recipe.side_commands(values)]


def _alike(was: Any, now: Any, old: Json, new: Json) -> bool:
    """Equal, or equal but for the place of the working directory."""

    def located(value: Any, meaning: Json) -> str:
        folder = json.dumps(meaning["workdir"].rstrip("/") + "/")[1:-1]
        return json.dumps(value, sort_keys=True).replace(folder, "./")

    return bool(was == now) or located(was, old) == located(now, new)
