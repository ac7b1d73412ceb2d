"""Which of a sweep's files a rule of the host workflow makes."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from snakesweep.engine.ownership import sweep_of
from snakesweep.settings.dependencies import Dependency


def made_by_host(workflow: Any, wanted: Iterable[Dependency], workdir: Path) -> list[str]:
    """Each spelt as its rule spells it, since Snakemake matches paths as text."""
    rules = [rule for rule in workflow.rules if not sweep_of(rule)]
    found: dict[str, None] = {}
    for path, is_certain in wanted:
        relative = os.path.relpath(path, workdir)
        # A rule with wildcards matches many a word that is no file.
        is_file = is_certain or os.path.isfile(path)
        makers = [rule for rule in rules if is_file or not rule.wildcard_names]
        for spelling in (relative, f"./{relative}", str(path)):
            if any(rule.is_producer(spelling) for rule in makers):
                found[spelling] = None
                break
    return list(found)
