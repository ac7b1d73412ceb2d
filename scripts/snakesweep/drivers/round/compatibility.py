"""What a measured id means, and whether new settings still mean the same by it."""

import itertools
import json
import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from snakesweep.model.config import Config
from snakesweep.model.run import Run
from snakesweep.run.content import Content
from snakesweep.run.measure import reading_for
from snakesweep.run.spec import Measure
from snakesweep.run.variables import shell_line
from snakesweep.settings.conda import scripts_of, source_of
from snakesweep.settings.model import Settings
from snakesweep.settings.recipe import InvalidConfig, Recipe
from snakesweep.store.files import Json, tail
from snakesweep.store.fingerprint import Fingerprints
from snakesweep.store.snapshots import read_meta

#: How many of an old round's outputs are read again, and how much of each.
_REREAD, _REREAD_BYTES = 20, 65_536


def meaning_of(settings: Settings, fingerprints: Fingerprints) -> Json:
    """The entry `meaning` of round.json."""
    inputs = map(fingerprints.label, settings.inputs)
    meaning = {
        "workdir": str(settings.workdir),
        "recipe": settings.recipe.to_json(),
        "parameters": sorted(settings.space.names) if settings.space else None,
        "instances": settings.instances is not None,
        "warmup": settings.warmup,
        "timeout": settings.time_limit,
        "memory": settings.memory,
        "pin": settings.pin,
        "conda": settings.conda
        and {
            "source": source_of(settings.conda, settings.workdir),
            "scripts": scripts_of(settings.conda, settings.workdir),
            "packages": settings.environment and settings.environment.packages,
        },
        "cwd": "{run_dir}" if settings.own_folder else fingerprints.label(settings.cwd),
        "stdin": settings.stdin
        and fingerprints.entry(fingerprints.label(settings.stdin))["sha256"],
        "inputs": {label: fingerprints.entry(label)["sha256"] for label in inputs},
    }
    as_stored: Json = json.loads(json.dumps(meaning))
    return as_stored


def changed_setting(old: Json, new: Json, runs: Sequence[Run]) -> str | None:
    """`runs` are the round's. More time changes nothing unless one of them ran out of it."""
    recipe = Recipe.from_json(old["recipe"]).to_json()
    for name in (
        "env",
        "build",
        "check",
        "measure",
        "judge",
        "prepare",
        "service",
        "ok_exit",
        "stdin",
        "files",
    ):
        if not _alike(recipe[name], new["recipe"][name], old, new):
            return f"the setting '{name}' changed"
    if recipe["fidelity"] != new["recipe"]["fidelity"]:
        return "the setting 'fidelity' was added, removed or renamed"
    if any(recipe["sizes"].get(name) != path for name, path in new["recipe"]["sizes"].items()):
        return "the setting 'sizes' names a file that this round's runs did not measure"
    then, now = (meaning["timeout"] or math.inf for meaning in (old, new))
    if now < then or (now > then and any(run.outcome == "timeout" for run in runs)):
        return f"'timeout' (by default, 'budget') changed from {then:g} to {now:g}"
    then, now = (meaning.get("memory") or math.inf for meaning in (old, new))
    if now < then or (now > then and any(run.outcome == "out-of-memory" for run in runs)):
        return "the setting 'memory' changed"
    if old.get("pin", False) != new["pin"]:
        return "the setting 'pin' changed"
    if reason := _changed_environment(old.get("conda"), new["conda"]):
        return reason
    for name in ("warmup", "cwd"):
        if old[name] != new[name]:
            return f"the setting '{name}' changed"
    if old.get("instances", False) != new["instances"]:
        return f"the setting 'instances' was {'added' if new['instances'] else 'removed'}"
    if old["stdin"] != new["stdin"]:
        return "the content of 'stdin' changed"
    if differing := {label for label, _ in old["inputs"].items() ^ new["inputs"].items()}:
        return f"the content of 'inputs' changed ({min(differing)})"
    if new["parameters"] and old["parameters"] != new["parameters"]:
        return "the space has other parameters than this round"
    return None


def changed_config(old: Json, new: Json, pairs: Iterable[tuple[Config, Config]]) -> str | None:
    """`pairs` holds each measured config as it was and as it is now."""
    recipes = [Recipe.from_json(meaning["recipe"]) for meaning in (old, new)]
    same_recipe = recipes[0] == recipes[1]
    for before, now in pairs:
        for column in ("omp", "ranks"):
            if getattr(before, column) != getattr(now, column):
                return f"the {column} of id {now.id} changed"
        if same_recipe and (before.bin, before.args, before.params) == (
            now.bin,
            now.args,
            now.params,
        ):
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
    """A file that cannot be found now is no change: more likely PATH is not set up."""
    for label, entry in recorded.items():
        now = fingerprints.entry(label)["sha256"]
        if now not in (None, entry["sha256"]):
            if entry["sha256"]:
                return f"the content of {label} changed"
            if not retrying:
                return f"{label} was missing and is there now"
    return None


def changed_reading(measure: Measure, folders: Iterable[Path]) -> str | None:
    """A stored run may hold `850 ms` as 850, and must not rank beside ones in seconds."""
    if "elapsed" not in measure.get("patterns", ()):
        return None
    for folder in itertools.islice(folders, _REREAD):
        reading, stored = reading_for(measure), (read_meta(folder) or {}).get("measure", {})
        if feed := reading.reader(measure["stream"]):
            feed(tail(folder / f"{measure['stream']}.txt", _REREAD_BYTES))
        now, then = reading.result()["elapsed"], stored.get("elapsed")
        if None not in (now, then) and now != then:
            return f"the time of {folder.name} was read without its unit, as {then:g} for {now:g} s"
    return None


def _changed_environment(old: Json | None, new: Json | None) -> str | None:
    """A dry run creates no environment, and so knows no packages."""
    if old and new and old.get("scripts", new["scripts"]) != new["scripts"]:
        return "the conda environment's pin file or post-deploy script changed"
    if not old or not new or new["packages"] is None:
        same = (old and old["source"]) == (new and new["source"])
        return None if same else "the setting 'conda' changed"
    differing = sorted(set(old["packages"]) ^ set(new["packages"]))
    return f"the conda environment changed ({', '.join(differing[:4])})" if differing else None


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
