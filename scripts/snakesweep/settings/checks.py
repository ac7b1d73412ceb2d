"""Mistakes in templates that would waste a sweep, or crown a false winner."""

import math
import re
from collections.abc import Collection

from snakesweep.errors import SweepError, nearest
from snakesweep.model.config import as_text
from snakesweep.model.objective import Objective
from snakesweep.model.space.space import Space
from snakesweep.run.measure import figure_names
from snakesweep.settings.installing import shared_installation
from snakesweep.settings.recipe import Recipe
from snakesweep.settings.template import BUILT_IN, PER_INSTANCE, placeholders

#: Other braces, as in awk's {print}, must pass. So a name counts as misspelt only if it is very
#: like a known one, or like a parameter that nothing uses.
_VERY_ALIKE, _ALIKE = 0.85, 0.6
_SEVERAL = re.compile(r"((int|float|log|pow2) +)?[\d.]+(\s*([-,:;\s]|\.\.|to)\s*[\d.]+)+|.*, .*")
_FOR_PYTHON = "for Python, pip install --target {build_dir}/site, with that as PYTHONPATH in 'env'."
#: The templates through which a run, or its figures, can come from a build.
_USE_A_BUILD = (
    *("launcher", "bin_template", "command", "args", "env", "service", "prepare", "stdin"),
    *("files", "judge", "sizes", "measure"),
)


def check_recipe(recipe: Recipe, objective: Objective) -> None:
    reported = figure_names(recipe.measure)
    if objective.uses_score and reported is not None and "score" not in reported:
        raise SweepError(
            f"the objective {objective.name} needs a score, and this 'measure' reads none. "
            "Set objective: min-elapsed, or read a score."
        )
    for setting, words in recipe.templates.items():
        is_command = setting not in ("args", "env", "measure", "stdin", "files", "sizes")
        if is_command and words and re.fullmatch(r"[A-Za-z_]\w*=.*", words[0]):
            raise SweepError(
                f"the setting '{setting}' starts with {words[0]}, but no shell runs it. "
                "Put variables in the setting 'env'."
            )
    if recipe.revision and "build_dir" not in recipe.names:
        raise SweepError(
            "each revision is checked out into {build_dir}, and no command names that folder, so "
            "all would run the same. Write it like build: make -C {build_dir}."
        )
    if recipe.service and not recipe.ready and not (recipe.fills_port and "port" in recipe.names):
        raise SweepError(
            "the setting 'service' needs 'ready', a command that succeeds once the server answers."
        )
    if "build_dir" in recipe.names and not recipe.build:
        raise SweepError("{build_dir} is used, but the setting 'build' is missing. Add it.")
    run_names = {"rep", "run_dir", "port"} if recipe.fills_port else {"rep", "run_dir"}
    if per_run := placeholders(recipe.build) & run_names:
        raise SweepError(
            f"the setting 'build' uses {{{min(per_run)}}}, but runs share a build. "
            "Use {build_dir}."
        )


def check_penalty(penalty: str | float | None, objective: Objective, timeout: float) -> None:
    if isinstance(penalty, str) and not objective.is_time:
        raise SweepError(
            f"penalty: {penalty} is a multiple of 'timeout', and the objective {objective.name} is "
            "no time. Give the value that a failed run counts as: "
            + (
                "one below every real value, such as penalty: 0."
                if objective.sign > 0
                else "one above every real value, as smaller is better here."
            )
        )
    if isinstance(penalty, str) and math.isinf(timeout):
        raise SweepError(
            f"penalty: {penalty} is a multiple of 'timeout', which is not set. Set it."
        )
    if isinstance(penalty, float) and objective.is_time and penalty <= 0:
        raise SweepError(f"penalty: {penalty:g} would make a failure the fastest run. Try 10x.")


def check_instances(recipe: Recipe, parameters: Collection[str], table_names: set[str]) -> None:
    """Refuse instances that no run sees. `table_names` are the placeholders in a table's args."""
    names = set(PER_INSTANCE) - set(parameters)
    if per_run := placeholders(recipe.build) & names:
        raise SweepError(
            f"the setting 'build' uses {{{min(per_run)}}}, but instances share a build."
        )
    if not names & (recipe.names | table_names):
        raise SweepError(
            "no template names the instance, so every run would be the same. Put {instance} in "
            "'command' or 'args', or write stdin: \"{instance}\"."
        )


def check_templates(recipe: Recipe, parameters: Collection[str], instances: bool) -> list[str]:
    """Refuse misspelt names. Returns warnings."""
    known = {*parameters, *recipe.own_names(instances)}
    if recipe.places_args:
        known.add("args")
    if instances and recipe.args is not None:
        check_instances(recipe, parameters, set())
    unused = [
        name for name in parameters if name not in (*recipe.names, *BUILT_IN, recipe.revision)
    ]
    for setting, words in recipe.templates.items():
        for name in sorted(placeholders(words) - known):
            meant = nearest(name, known, cutoff=_VERY_ALIKE)
            if not meant and recipe.args is not None:
                meant = nearest(name, unused, cutoff=0 if setting == "args" else _ALIKE)
            if meant:
                raise SweepError(
                    f"the setting '{setting}' uses {{{name}}}, which is no parameter. "
                    f"Did you mean {{{meant}}}?"
                )
    if recipe.args is None:
        return []
    return [f"no template uses the parameter '{name}', so no run sees it" for name in unused]


def check_builds(recipe: Recipe, varying: Collection[str], table_names: set[str]) -> None:
    """Refuse several builds where a run has no way to find its own.

    `varying` are the parameters and columns that differ between configs, and `table_names` the
    placeholders in a table's args column.
    """
    in_build = placeholders(recipe.build)
    differing = (in_build | {recipe.revision}) & {*varying, "id", "args", recipe.fidelity} - {""}
    given = [word for setting in _USE_A_BUILD for word in recipe.templates[setting]]
    has_own_folder = "build_dir" in in_build or recipe.revision
    if has_own_folder and "build_dir" in placeholders(given) | table_names:
        if differing and (step := shared_installation(recipe, differing)):
            raise SweepError(
                f"`{step}` in 'build' puts every build in the same place, so each run would "
                f"measure the last one. Install into {{build_dir}}, as with PREFIX={{build_dir}}; "
                + _FOR_PYTHON
            )
        return
    # A name that both sides put into a path, as in `-o prog-{n}`, keeps the builds apart too.
    shared = placeholders(_built_words(recipe)) | (placeholders(given) & {recipe.revision})
    shared &= in_build
    if "id" not in shared and (lost := differing - shared):
        raise SweepError(
            f"the build depends on {{{min(lost)}}}, but all builds would write to one place, or no "
            "run is told where its own is. Build into {build_dir}, and run the program from there; "
            + _FOR_PYTHON
        )


def check_use(recipe: Recipe, defaulted: Collection[str], own_folder: bool) -> list[str]:
    """Warnings for values that reach the program twice or never. `defaulted` get default args."""
    others = [word for name, words in recipe.templates.items() if name != "args" for word in words]
    used = placeholders(others) & placeholders(recipe.args or ())
    warnings = []
    if twice := [name for name in defaulted if name in used]:
        warnings.append(
            f"a template uses {{{twice[0]}}}, and the program also gets it as a default argument; "
            'set args: "" to pass none'
        )
    if recipe.files and not own_folder and "run_dir" not in recipe.names:
        fault = (
            f"'files' writes {{run_dir}}/{min(recipe.files)}, and no command names that folder; "
            'pass the path as an argument, or set cwd: "{run_dir}"'
        )
        if recipe.args is not None:  # else a table's args column may name it
            raise SweepError(f"{fault}.")
        warnings.append(fault)
    return warnings


def check_values(space: Space) -> list[str]:
    """Warnings for a range or a list that YAML took for a single value."""
    return [
        f"the parameter '{parameter.name}' has the one value '{parameter.values[0]}'. "
        "For several, write [1, 5, 9] or {int: [1, 9]}"
        for parameter in space.parameters
        if len(parameter.values) == 1 and _SEVERAL.fullmatch(as_text(parameter.values[0]))
    ]


def check_conditions(recipe: Recipe, space: Space) -> list[str]:
    """Warnings for a word that would take an active parameter with it when it goes."""
    conditions = {parameter.name: parameter.when for parameter in space.parameters}
    templates = (words for name, words in recipe.templates.items() if name != "files")
    warnings = []
    for word in (part for words in templates for text in words for part in text.split()):
        names = sorted(placeholders([word]) & conditions.keys(), key=conditions.__getitem__)
        if names and conditions[names[0]] != conditions[names[-1]]:
            warnings.append(
                f"the word {word} goes where '{names[-1]}' is inactive, and takes "
                f"'{names[0]}' with it; give each its own word"
            )
    return warnings


def _built_words(recipe: Recipe) -> list[str]:
    """The words given to a run that may name what the build writes."""
    first, *rest = recipe.bin_template or recipe.command or ["{bin}"]
    rest += [*recipe.launcher, *recipe.service, *recipe.env.values()]
    names = (word for word in rest if not re.fullmatch(r"-.*|\{[^{}]*\}", word))
    build = " ".join(recipe.build)
    return [first, *(word for word in names if "/" in word or word in build)]
