"""The files that a sweep reads, as far as its settings name them. They need not exist yet."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from snakesweep.model.arguments import script_words
from snakesweep.settings.template import placeholders, split_template

COMMANDS = ("launcher", "bin_template", "command", "args", "build", "check", "judge", "prepare")


class Dependency(NamedTuple):
    #: It may be a glob.
    path: Path
    #: Else it is only a word of a command, which may name no file at all.
    is_certain: bool


def dependencies(
    given: Mapping[str, Any], workdir: Path, table_programs: Iterable[str]
) -> list[Dependency]:
    """`given` are the validated settings, and `table_programs` the `bin` column of their table."""
    cwd = workdir if "{" in given.get("cwd", "") else workdir / given.get("cwd", ".")
    found = [(workdir, name, True) for name in _named_files(given)]
    space = given.get("space")
    programs = [*_texts(given.get("bin")), *table_programs]
    programs += _texts(space.get("bin") if isinstance(space, dict) else None)
    for key, text in [
        *((key, given.get(key, ())) for key in COMMANDS),
        *given.get("service", {}).items(),
    ]:
        for place, word in enumerate(split_template(key, text)):
            is_program = key != "args" and place == 0
            names = (
                [word.replace("{bin}", name) for name in programs] if "{bin}" in word else [word]
            )
            if not is_program or os.sep in word:
                found += [(cwd, name.rpartition("=")[2], is_program) for name in names]
            found += [(cwd, inner, False) for inner in script_words(word) if inner != word]
    if not given.keys() & {"command", "bin_template"}:
        found += [(cwd / given.get("bindir", "."), name, True) for name in programs]
    return [
        Dependency(Path(os.path.normpath(base / os.path.expanduser(name))), is_certain)
        for base, name, is_certain in found
        if name and not placeholders([name])
    ]


def _named_files(given: Mapping[str, Any]) -> Iterator[str]:
    for key in ("inputs", "freeze", "stdin", "configs", "space", "instances", "test_instances"):
        value = given.get(key)
        is_list_file = key.endswith("instances") and isinstance(value, dict)
        yield from _texts(value.get("file") if is_list_file and value else value)
    yield from given.get("files", {}).values()


def _texts(value: Any) -> list[str]:
    return [one for one in (value if isinstance(value, list) else [value]) if isinstance(one, str)]
