"""A `git` parameter: revisions of the working directory's repository.

Its values read like `main@1a2b3c4d5e`, so that a new commit is a new config.
"""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from snakesweep.errors import SweepError
from snakesweep.model.config import revision_value
from snakesweep.run import checkout


class Revisions(NamedTuple):
    #: The parameter's name; empty if the space has none.
    name: str = ""
    values: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


def resolve_revisions(space: object, workdir: Path) -> Revisions:
    specs = space.items() if isinstance(space, Mapping) else ()
    found = {
        n: own
        for n, spec in specs
        if isinstance(spec, Mapping)
        for key, own in spec.items()
        if key.lower() == "git"
    }
    if not found:
        return Revisions()
    (name, listed), *others = found.items()
    listed = [listed] if isinstance(listed, str) else listed
    is_list = isinstance(listed, list) and listed and all(isinstance(r, str) and r for r in listed)
    if others or not is_list:
        raise SweepError("a space takes one git parameter, with a list: rev: {git: [main, HEAD]}.")
    if not _git(workdir, "rev-parse", "--git-dir"):
        raise SweepError(
            f"the parameter '{name}' names git revisions, but {workdir} is in no git repository "
            "that git will read. Start the sweep in the repository; `git status` must work there."
        )
    commits: dict[str, list[str]] = {}
    for revision in dict.fromkeys(listed):
        commits.setdefault(_commit(workdir, revision), []).append(revision)
    notes = [
        f"{' and '.join(names)} are the same commit, so they are one config"
        for names in commits.values()
        if names[1:]
    ]
    if _git(workdir, "status", "--porcelain", "-uno"):
        notes.append("uncommitted changes are not measured: each revision is checked out afresh")
    return Revisions(
        name, tuple(revision_value(n, commit) for commit, n in commits.items()), tuple(notes)
    )


def as_choice(space: Mapping[str, Any], revisions: Revisions) -> Mapping[str, Any]:
    if not revisions.name:
        return space
    rest = {key: value for key, value in space[revisions.name].items() if key.lower() != "git"}
    return {**space, revisions.name: {**rest, "choice": list(revisions.values)}}


def checkout_command(workdir: Path, commit: str, target: Path) -> list[str]:
    """The command that puts a commit's files, with its submodules, into `target`."""
    return [sys.executable, "-IS", checkout.__file__, str(workdir), commit, str(target)]


def _commit(workdir: Path, revision: str) -> str:
    def look_up(name: str) -> str:
        return _git(
            workdir, "rev-parse", "--verify", "-q", "--end-of-options", f"{name}^{{commit}}"
        )

    if commit := look_up(revision):
        return commit
    remedy = "Check the name with `git log`, or fetch it."
    if look_up(f"origin/{revision}"):
        remedy = f"Write origin/{revision}."
    elif _git(workdir, "rev-parse", "--is-shallow-repository") == "true":
        remedy = (
            "It is a shallow clone: run `git fetch --unshallow`, or in GitHub Actions check out "
            "with fetch-depth: 0."
        )
    raise SweepError(f"the repository has no revision '{revision}'. {remedy}")


def _git(workdir: Path, *words: str) -> str:
    """Its output; empty if it fails."""
    try:
        return checkout.git(workdir, *words, check=False)
    except FileNotFoundError as error:
        raise SweepError("a git parameter needs git on PATH. Install it.") from error
