"""From the settings about commands to a Recipe."""

import hashlib
import itertools
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from snakesweep.model.config import Params
from snakesweep.model.space.space import Space
from snakesweep.settings import space_reader
from snakesweep.settings.declaration import value_of
from snakesweep.settings.dependencies import COMMANDS
from snakesweep.settings.measure_reader import parse_measure
from snakesweep.settings.recipe import NO_BUILD, Recipe
from snakesweep.settings.template import (
    Words,
    conditional_names,
    default_args,
    placeholders,
    split_template,
    variables,
)


def resolve(workdir: Path, name: str) -> Path:
    return Path(os.path.normpath(workdir / os.path.expanduser(name)))


def own_defaults(space: Space | None) -> Params:
    """The `default` of each parameter that has one."""
    if not space:
        return {}
    return {p.name: p.default for p in space.parameters if p.default is not None}


def _unspoken_defaults(space: Space | None) -> Params:
    """The defaults that need no argument, which is so unless another value also gives none."""
    parameters = space.parameters if space else ()
    spoken = {p.name for p in parameters if "" in p.values and p.default != ""}
    return {name: value for name, value in own_defaults(space).items() if name not in spoken}


def read_recipe(
    given: Mapping[str, Any],
    space: Space | None,
    files: Mapping[str, str],
    workdir: Path,
    cwd: Path,
) -> Recipe:
    words = {key: split_template(key, given.get(key, ())) for key in COMMANDS}
    words |= {
        key: split_template("service", given.get("service", {}).get(key, ()))
        for key in ("start", "ready")
    }
    parameters, in_files = space.parameters if space else (), placeholders(list(files.values()))
    revision = next((one.name for one in parameters if one.is_git), "")
    bindir = os.path.expanduser(given.get("bindir", ""))
    if bindir and cwd != workdir:
        bindir = str(resolve(workdir, bindir))
    stdin = given.get("stdin", "")
    is_template = placeholders([stdin]) or variables([stdin])
    file_names = [f"{{{name}}}" for name in sorted(in_files)]
    file_names += [f"{{env:{name}}}" for name in sorted(variables(list(files.values())))]
    return Recipe(
        launcher=words["launcher"],
        bin_template=words["bin_template"],
        command=words["command"],
        bindir=bindir,
        args=_arguments(given, space, words, in_files) if space else None,
        env=given.get("env", {}),
        build=words["build"] or (NO_BUILD if revision else ()),
        check=words["check"],
        measure=parse_measure(value_of(given, "measure")),
        files={name: hashlib.sha256(os.fsencode(text)).hexdigest() for name, text in files.items()},
        file_names=tuple(file_names),
        conditional=conditional_names(parameters),
        defaults={} if "args" in given else _unspoken_defaults(space),
        sizes=given.get("sizes", {}),
        judge=words["judge"],
        prepare=words["prepare"],
        ok_exit=tuple(sorted(set(value_of(given, "ok_exit")))),
        stdin=stdin if is_template and not resolve(workdir, stdin).exists() else "",
        service=words["start"],
        ready=words["ready"],
        fills_port=bool(words["start"]) and all(one.name != "port" for one in parameters),
        revision=revision,
    )


def _arguments(
    given: Mapping[str, Any], space: Space, words: Mapping[str, Words], in_files: set[str]
) -> Words:
    """By default, one for each parameter that no file takes, and that the command does not name.

    A level of fidelity, and any parameter of a sweep with a service, gets one only if no other
    template names it.
    """
    if "args" in given:
        return words["args"]
    named = in_files | placeholders(
        [*itertools.chain(*words.values()), *given.get("env", {}).values()]
    )
    in_command = placeholders([*words["command"], *words["bin_template"]])
    taken = named if words["start"] else in_files | in_command
    passed = [one for one in space.parameters if one.name not in taken and not one.is_git]
    levels = {name: own for name, own in given.get("fidelity", {}).items() if name not in named}
    return default_args([*passed, *space_reader.from_mapping(levels)], value_of(given, "style"))
