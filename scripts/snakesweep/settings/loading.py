"""From a Snakemake config to Settings, with every check that needs no table."""

import dataclasses
import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from snakesweep import limits
from snakesweep.errors import SweepError
from snakesweep.model.config import Config, Params, named_values
from snakesweep.model.objective import Objective
from snakesweep.model.space.space import Space
from snakesweep.model.textfile import read_lines
from snakesweep.settings import space_reader
from snakesweep.settings.advice import advice
from snakesweep.settings.checks import (
    check_builds,
    check_conditions,
    check_penalty,
    check_recipe,
    check_templates,
    check_use,
    check_values,
)
from snakesweep.settings.declaration import SETTINGS, plain_values, value_of
from snakesweep.settings.drafts.draft import draft
from snakesweep.settings.drafts.entries import entries_of
from snakesweep.settings.drafts.pcs import read_pcs
from snakesweep.settings.fidelity import check_fidelity_used, read_fidelity
from snakesweep.settings.files import read_templates
from snakesweep.settings.goal import check_metrics, read_goal
from snakesweep.settings.instances import load_instances
from snakesweep.settings.model import Settings
from snakesweep.settings.recipe import Recipe
from snakesweep.settings.recipe_reader import own_defaults, read_recipe, resolve
from snakesweep.settings.revisions import Revisions, as_choice, resolve_revisions
from snakesweep.settings.typed_text import as_typed, check_yaml
from snakesweep.settings.validation import canonical_key, is_unset, validate

#: What a space in a YAML file of its own may set.
_SPACE_FILE_KEYS = ("space", "style", "constraints")


def load_settings(config: Mapping[str, Any], workdir: Path, *, study: bool = False) -> Settings:
    if not config and not study:
        raise SweepError(
            "there are no settings. Pass --configfile sweep.yaml, or write config/config.yaml "
            "(`snakesweep init` does)."
        )
    given = _with_space_file(validate(config), workdir)
    if study:
        given = {key: value for key, value in given.items() if not SETTINGS[key].only_commands}
    if ("configs" in given) == ("space" in given):
        raise SweepError("give exactly one of the settings 'configs' (a table) and 'space'.")

    def path(key: str) -> Path:
        return resolve(workdir, value_of(given, key))

    def paths(key: str) -> tuple[Path, ...]:
        return tuple(resolve(workdir, name) for name in value_of(given, key))

    revisions = resolve_revisions(given.get("space"), workdir)
    space = _space(given, workdir, revisions)
    instances = load_instances(given, workdir)
    files = read_templates(given.get("files", {}), workdir)
    own_folder = value_of(given, "cwd").rstrip("/") == "{run_dir}"
    cwd = workdir if own_folder else path("cwd")
    fidelity, levels = read_fidelity(given, space.names if space else ())
    if study:
        recipe = Recipe.of_study(space.names if space else None)
    else:
        recipe = read_recipe(given, space, files, workdir, cwd)
    recipe = dataclasses.replace(recipe, fidelity=fidelity, levels=levels)
    if space and not study:
        check_fidelity_used(fidelity, recipe.names)
    timeout = given.get("timeout", given.get("budget", math.inf))
    objective = read_goal(given)
    check_recipe(recipe, objective)
    check_metrics(objective, recipe)
    check_penalty(given.get("penalty"), objective, timeout)
    warnings = _check_space(given, space, recipe) if space else []
    warnings += check_use(recipe, space.names if space and "args" not in given else [], own_folder)
    warnings += revisions.notes
    warnings += _without_effect(given, objective)
    if not study:
        warnings += advice(given, recipe, space, workdir)
    races_by_default = given.get("search") == "adaptive" or bool(levels)
    start, per_instance = given.get("start", []), value_of(given, "per_instance")
    settings = Settings(
        **plain_values(given),
        given=given,
        workdir=workdir,
        configs=path("configs") if "configs" in given else None,
        space=space,
        defaults=_defaults(given, recipe, space),
        recipe=recipe,
        stdin=path("stdin") if "stdin" in given and not recipe.stdin else None,
        instances=instances,
        budget=given.get("budget", timeout),
        timeout=timeout,
        race=given.get("race", races_by_default) and not (objective.tradeoff or per_instance),
        freeze=paths("freeze"),
        baseline=_baseline(given, space),
        start=tuple(map(_named_config, start if isinstance(start, list) else [start])),
        inputs=paths("inputs"),
        retry=frozenset(value_of(given, "retry")),
        cwd=cwd,
        own_folder=own_folder,
        only_logs=value_of(given, "keep") == "logs",
        files=files,
        sweep_out=sweep_out(config, workdir),
        state=path("state"),
        warnings=tuple(warnings),
        table_defaults=not (space or instances or levels or objective.suite),
    )
    if given.get("simplify") and (settings.baseline is None or not space):
        raise SweepError(
            "simplify: true needs a 'space' and a baseline. Set 'baseline', or give each parameter "
            "its 'default'."
        )
    _check_agree(settings)
    _check_per_instance(settings)
    _check_paths(settings)
    return settings


def is_whole_sweep(config: Mapping[str, Any]) -> bool:
    """Whether `--config` alone gives all that is required."""
    has_program = "budget" in config or "command" in config
    return has_program and ("configs" in config or "space" in config)


def sweep_out(config: Mapping[str, Any], workdir: Path) -> Path:
    """The one setting that a job on a cluster node reads for itself."""
    for key, value in config.items():
        if canonical_key(key) == "sweep_out" and not is_unset("sweep_out", value):
            return resolve(workdir, str(value))
    return resolve(workdir, SETTINGS["sweep_out"].default)


def _space(given: Mapping[str, Any], workdir: Path, revisions: Revisions) -> Space | None:
    if "space" not in given:
        return None
    if isinstance(given["space"], str):
        parameters, implied = space_reader.from_file(resolve(workdir, given["space"]))
    else:
        parameters, implied = space_reader.from_mapping(as_choice(given["space"], revisions)), []
        parameters = [dataclasses.replace(p, is_git=p.name == revisions.name) for p in parameters]
    return Space(parameters, [*implied, *given.get("constraints", ())])


def _defaults(given: Mapping[str, Any], recipe: Recipe, space: Space | None) -> Config:
    named = given.get("bin", "")
    if space and not named and "bin" not in space.names and not recipe.is_study:
        program = recipe.bin_template or recipe.command
        if not program or "bin" in recipe.names:
            raise SweepError("no program is named. Set 'command', as in command: ./solver.")
        named = os.path.basename(program[0])
    return Config(
        id="",
        target=given.get("target", named if space else ""),
        bin=named,
        ranks=value_of(given, "ranks"),
        omp=value_of(given, "omp"),
        rep=value_of(given, "rep"),
    )


def _baseline(given: Mapping[str, Any], space: Space | None) -> str | Params | None:
    """The baseline's id or values. A parameter that it leaves out is at its `default`."""
    defaults = own_defaults(space)
    if "baseline" not in given:
        if space and defaults and all(p.name in defaults or p.size == 1 for p in space.parameters):
            return defaults
        return None
    named = _named_config(given["baseline"])
    if space and isinstance(named, str):
        named = named_values(named) or named
    return named if isinstance(named, str) else {**defaults, **named}


def _varying(space: Space, baseline: str | Params | None) -> list[str]:
    """The parameters with several values. The baseline may add one that the space lacks."""
    extra = baseline if isinstance(baseline, Mapping) else {}
    return [
        one.name
        for one in space.parameters
        if one.size > 1 or (one.name in extra and one.code(extra[one.name]) is None)
    ]


def _named_config(given: str | Mapping[str, Any]) -> str | Params:
    if not isinstance(given, Mapping):
        return given
    return {
        name: tuple(map(str, value)) if isinstance(value, list) else str(value)
        for name, value in given.items()
    }


def _check_space(given: Mapping[str, Any], space: Space, recipe: Recipe) -> list[str]:
    """Refuse a space that does not fit the search or the commands. Returns warnings."""
    _check_search(given, space)
    warnings = []
    if not recipe.is_study:
        warnings += check_templates(recipe, space.names, "instances" in given)
    check_builds(recipe, _varying(space, _baseline(given, space)), set())
    return warnings + check_values(space) + check_conditions(recipe, space)


def _without_effect(given: Mapping[str, Any], objective: Objective) -> list[str]:
    """A warning for each setting that another one makes pointless."""
    found = []
    if "configs" in given:
        found += [(key, "on a table of configs") for key in given if SETTINGS[key].only_spaces]
    if "style" in given and "args" in given:
        found.append(("style", "where 'args' is set"))
    if "aggregate" in given and "instances" not in given and not objective.suite:
        found.append(("aggregate", "without 'instances' or a suite"))
    if given.get("per_instance"):
        found += [
            (key, "with 'per_instance'") for key in ("race", "simplify", "order") if key in given
        ]
    if given.get("race") and "tradeoff" in given:
        found.append(("race", "with 'tradeoff': slow configs count too"))
    return [f"the setting '{key}' has no effect {where}" for key, where in found]


def _check_search(given: Mapping[str, Any], space: Space) -> None:
    search = value_of(given, "search")
    if "samples" in given or search == "grid":
        return
    if search != "adaptive":
        raise SweepError(f"search: {search} needs 'samples', the number of configs to draw.")
    if not given.keys() & {"elapse", "max_runs"} and space.size > limits.CONFIGS:
        raise SweepError(
            "search: adaptive would never end here. Set 'deadline', 'max_runs' or 'samples'."
        )


def _check_agree(settings: Settings) -> None:
    if settings.agree and settings.baseline is None:
        raise SweepError(
            "'agree' compares each run with the baseline's. Set 'baseline', or give each parameter "
            "its 'default'."
        )
    if varying := {"elapsed", "wall_sec", "cpu_sec", "maxrss_mb"} & set(settings.agree):
        raise SweepError(f"'agree' names {min(varying)}, which is no answer. Use 'require' for it.")
    if settings.recipe.is_study and (printed := {"stdout", "exit_code"} & set(settings.agree)):
        raise SweepError(f"a study has no {min(printed)}. In 'agree', name a metric that you tell.")


def _check_per_instance(settings: Settings) -> None:
    if not settings.per_instance:
        return
    if not settings.instances:
        raise SweepError("per_instance: true needs 'instances', as in instances: [64, 256, 1024].")
    if len(settings.instances.searched) > limits.OWN_WINNERS:
        raise SweepError(
            f"per_instance: true takes up to {limits.OWN_WINNERS} instances. Take a sample, or "
            "tune one config for all."
        )
    for name in sorted(settings.given.keys() & {"test_instances", "fidelity", "tradeoff"}):
        raise SweepError(f"per_instance: true does not work with '{name}'. Remove one of them.")


def _check_paths(settings: Settings) -> None:
    if not settings.cwd.is_dir():
        raise SweepError(
            f"the setting 'cwd' names {settings.cwd}, which is no folder. "
            'Name one, or write "{run_dir}".'
        )
    if settings.stdin and not (settings.stdin.is_file() and os.access(settings.stdin, os.R_OK)):
        raise SweepError(f"the setting 'stdin' names {settings.stdin}, which is no readable file.")
    named = [("inputs", path) for path in settings.inputs]
    for key, path in [*named, *(("freeze", path) for path in settings.freeze)]:
        if not path.exists():
            raise SweepError(f"the setting '{key}' names {path}, which does not exist.")
        if settings.sweep_out.is_relative_to(path):
            raise SweepError(
                f"the setting '{key}' names {path}, which holds the sweep's own results. "
                "Name the files or folders that the program reads."
            )
    recipe = settings.recipe
    program = next(iter(recipe.bin_template or recipe.command), "")
    is_frozen = program and resolve(settings.cwd, program) in settings.freeze
    if is_frozen and recipe.build and "build_dir" not in recipe.names:
        raise SweepError(
            f"the setting 'freeze' names {program}, so no run would get what 'build' makes. Freeze "
            "the folder in which it builds, or build into {build_dir}, which needs no freezing."
        )
    if "{" in str(settings.sweep_out) or "}" in str(settings.sweep_out):
        raise SweepError(
            f"Snakemake reads the braces in {settings.sweep_out} as wildcards. "
            "Set 'sweep_out' to a path without them."
        )


def _pcs_settings(path: Path) -> dict[str, Any]:
    """Those of its draft."""
    listing = read_pcs("\n".join(read_lines(path, "the space", limits.SETTINGS_BYTES)))
    if not listing:
        raise SweepError(f"{path} defines no parameter. Write one like `a real [0, 1] [0.5]`.")
    text = draft(entries_of(listing.options), listing.constraints)
    return dict(yaml.load(text, yaml.BaseLoader))


def _with_space_file(given: dict[str, Any], workdir: Path) -> dict[str, Any]:
    """The settings with a YAML space's content in place of its path. Their own `style` wins."""
    name = given.get("space")
    if not isinstance(name, str) or not name.lower().endswith((".yaml", ".yml", ".json", ".pcs")):
        return given
    path = workdir / os.path.expanduser(name)
    is_pcs = name.lower().endswith(".pcs")
    content = _pcs_settings(path) if is_pcs else as_typed(check_yaml(path), [path])
    content = content if "space" in map(canonical_key, content) else {"space": content}
    if other := [key for key in content if canonical_key(key) not in _SPACE_FILE_KEYS]:
        raise SweepError(
            f"{path} has '{other[0]}' beside 'space'. Indent it if it is a parameter, or move it "
            "to the settings."
        )
    own = validate(content)
    if not isinstance(own.get("space"), dict):
        raise SweepError(f"{path} has no parameter under 'space'. Keep at least one.")
    constraints = [*own.get("constraints", ()), *given.get("constraints", ())]
    if "args" in given:
        own.pop("style", None)
    merged = own | given | {"space": own["space"]}
    if constraints:
        merged["constraints"] = constraints
    return merged
