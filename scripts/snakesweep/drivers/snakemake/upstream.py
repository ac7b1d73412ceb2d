"""Which of a sweep's files a rule of the host workflow makes."""

import contextlib
import fnmatch
import glob
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from snakesweep.drivers.snakemake.ownership import sweep_of
from snakesweep.errors import SweepError
from snakesweep.settings.dependencies import dependencies
from snakesweep.settings.validation import validate
from snakesweep.store.table import read_table


def made_by_host(workflow: Any, config: Mapping[str, Any], workdir: Path) -> list[str]:
    """Each spelt as its rule spells it, since Snakemake matches paths as text."""
    given = validate(config)
    rules = [rule for rule in workflow.rules if not sweep_of(rule)]
    fixed = [rule for rule in rules if not rule.wildcard_names]
    outputs = [str(output) for rule in fixed for output in rule.output]
    found: dict[str, None] = {}
    for path, is_certain in dependencies(given, workdir, _table_programs(given, workdir)):
        relative = os.path.relpath(path, workdir)
        if is_certain:  # a glob or a folder, which some outputs may fill
            patterns = (relative, f"{glob.escape(relative)}/*")
            inside = (
                o for o in outputs if _matches(os.path.relpath(workdir / o, workdir), patterns)
            )
            found.update(dict.fromkeys(inside))
        # A rule with wildcards matches many a word that is no file.
        is_file = (is_certain and not glob.has_magic(relative)) or os.path.isfile(path)
        for spelling in (relative, f"./{relative}", str(path)):
            if any(rule.is_producer(spelling) for rule in (rules if is_file else fixed)):
                found[spelling] = None
                break
    return list(found)


def _matches(path: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatch.fnmatchcase(path, pattern) for pattern in patterns)


def _table_programs(given: Mapping[str, Any], workdir: Path) -> set[str]:
    with contextlib.suppress(KeyError, SweepError):  # no table, or none yet
        table = read_table(workdir / os.path.expanduser(given["configs"]))
        return {config.bin for config in table.configs if config.bin}
    return set()
