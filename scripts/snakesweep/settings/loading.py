"""From a Snakemake config to Settings, with every check that needs no table."""

import dataclasses
import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from snakesweep import limits
from snakesweep.errors import SweepError
from snakesweep.model.config import Config, Params, named_values
from snakesweep.model.space.space import Space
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
from snakesweep.settings.commands import own_defaults, read_recipe, resolve
from snakesweep.settings.dependencies import COMMANDS
from snakesweep.settings.fidelity import check_fidelity_used, read_fidelity
from snakesweep.settings.files import read_templates
from snakesweep.settings.goal import check_metrics, read_goal
from snakesweep.settings.instances import load_instances
from snakesweep.settings.model import Settings
from snakesweep.settings.recipe import Recipe
from snakesweep.settings.revisions import Revisions, as_choice, resolve_revisions
from snakesweep.settings.space_file import with_space_file
from snakesweep.settings.validation import canonical_key, is_unset, validate

_ONLY_FOR_SPACES = ("constraints", "search", "samples", "args", "style")


#: A study launches nothing, so it checks the form of these and then passes over them.
_ONLY_FOR_COMMANDS = (
    *(*COMMANDS, "bindir", "env", "stdin", "measure", "sizes", "ok_exit", "files", "cwd", "keep"),
    *("warmup", "pin", "memory", "freeze", "conda", "pack", "service"),
)


def load_settings(config: Mapping[str, Any], workdir: Path, *, study: bool = False) -> Settings:
    if not config and not study:
        raise SweepError(
            "there are no settings. Pass --configfile sweep.yaml, or write config/config.yaml "
            "(`snakesweep init` does)."
        )
    given = validate(config)
    given = with_space_file(given, workdir)
    if study:
        given = {key: value for key, value in given.items() if key not in _ONLY_FOR_COMMANDS}
    if ("configs" in given) == ("space" in given):
        raise SweepError("give exactly one of the settings 'configs' (a table) and 'space'.")
    for key, limit in (("rep", limits.REPETITIONS), ("samples", limits.CONFIGS)):
        if given.get(key, 0) > limit:
            raise SweepError(f"the setting '{key}' is {given[key]:,}. The limit is {limit:,}.")

    def path(key: str, default: str = ".") -> Path:
        return resolve(workdir, given.get(key, default))

    revisions = resolve_revisions(given.get("space"), workdir)
    space, instances = _space(given, workdir, revisions), load_instances(given, workdir)
    files = read_templates(given.get("files", {}), workdir)
    own_folder = given.get("cwd", "").rstrip("/") == "{run_dir}"
    cwd = workdir if own_folder else path("cwd")
    fidelity, levels = read_fidelity(given, space.names if space else ())
    recipe = (
        Recipe.of_study(space.names if space else None)
        if study
        else read_recipe(given, space, files, workdir, cwd)
    )
    recipe = dataclasses.replace(recipe, fidelity=fidelity, levels=levels)
    if space and not study:
        check_fidelity_used(fidelity, recipe.names)
    timeout = given.get("timeout", given.get("budget", math.inf))
    search, start = given.get("search", "grid"), given.get("start", [])
    objective = read_goal(given)
    check_recipe(recipe, objective)
    check_metrics(objective, recipe)
    check_penalty(given.get("penalty"), objective, timeout)
    if space:
        _check_search(search, given, space)
        warnings = [] if study else check_templates(recipe, space.names, instances is not None)
        check_builds(recipe, _varying(space, _baseline(given, space)), set())
        warnings += check_values(space)
        warnings += check_conditions(recipe, space)
    else:
        ignored = [key for key in _ONLY_FOR_SPACES if key in given]
        warnings = [f"the setting '{key}' has no effect on a table of configs" for key in ignored]
    warnings += check_use(recipe, space.names if space and "args" not in given else [], own_folder)
    warnings += revisions.notes
    if "style" in given and "args" in given:
        warnings.append("the setting 'style' has no effect where 'args' is set")
    if "aggregate" in given and not instances:
        warnings.append("the setting 'aggregate' has no effect without 'instances'")
    if given.get("race") and objective.tradeoff:
        warnings.append("the setting 'race' has no effect with 'tradeoff': slow configs count too")
    warnings += [] if study else advice(given, recipe, space, workdir)
    settings = Settings(
        given=given,
        workdir=workdir,
        configs=path("configs") if "configs" in given else None,
        space=space,
        search=search,
        samples=given.get("samples"),
        seed=given.get("seed", 0),
        defaults=_defaults(given, recipe, space),
        recipe=recipe,
        stdin=path("stdin") if "stdin" in given and not recipe.stdin else None,
        instances=instances,
        warmup=given.get("warmup", 0),
        budget=given.get("budget", timeout),
        timeout=timeout,
        elapse=given.get("elapse"),
        margin=given.get("margin", 2.0),
        race=given.get("race", search == "adaptive" or bool(levels)) and not objective.tradeoff,
        exclusive=given.get("exclusive", False),
        pin=given.get("pin", False),
        memory=given.get("memory"),
        freeze=tuple(resolve(workdir, name) for name in given.get("freeze", ())),
        conda=given.get("conda"),
        environment=None,
        pack=given.get("pack"),
        baseline=_baseline(given, space),
        start=tuple(map(_named_config, start if isinstance(start, list) else [start])),
        inputs=tuple(resolve(workdir, name) for name in given.get("inputs", ())),
        retry=frozenset(given.get("retry", ())),
        round=given.get("round"),
        cwd=cwd,
        own_folder=own_folder,
        only_logs=given.get("keep") == "logs",
        files=files,
        sweep_out=sweep_out(config, workdir),
        state=path("state", "state"),
        warnings=tuple(warnings),
        table_defaults=space is None and instances is None and not levels,
    )
    if given.get("simplify") and (settings.baseline is None or not space):
        raise SweepError(
            "simplify: true needs a 'space' and a baseline. Set 'baseline', or give each parameter "
            "its 'default'."
        )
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
    return workdir / "sweeps"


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
        ranks=given.get("ranks", 1),
        omp=given.get("omp", 1),
        rep=given.get("rep", 1),
    )


def _baseline(given: Mapping[str, Any], space: Space | None) -> str | Params | None:
    """What it leaves out is at its default."""
    defaults, named = own_defaults(space), _named_config(given.get("baseline", {}))
    named = (named_values(named) or named) if space and isinstance(named, str) else named
    if "baseline" in given:
        return named if isinstance(named, str) else {**defaults, **named}
    return (
        defaults
        if space and defaults and all(p.name in defaults or p.size == 1 for p in space.parameters)
        else None
    )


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


def _check_search(search: str, given: Mapping[str, Any], space: Space) -> None:
    if "samples" in given or search == "grid":
        return
    if search != "adaptive":
        raise SweepError(f"search: {search} needs 'samples', the number of configs to draw.")
    if "elapse" not in given and space.size > limits.CONFIGS:
        raise SweepError("search: adaptive would never end here. Set 'samples' or 'deadline'.")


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
