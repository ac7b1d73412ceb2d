"""Check a commit out into a repository of its own: checkout.py REPOSITORY COMMIT FOLDER

The new repository borrows the objects of the user's, which is only ever read. This file runs as
a script, so it imports nothing of the package.
"""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

#: These point git at a repository, whichever folder it is started in. Git sets some for its hooks.
REPOSITORY_VARIABLES = (
    "GIT_DIR",
    "GIT_COMMON_DIR",
    "GIT_WORK_TREE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_PREFIX",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_CONFIG",
    "GIT_SHALLOW_FILE",
    "GIT_GRAFT_FILE",
    "GIT_NAMESPACE",
    "GIT_QUARANTINE_PATH",
)
#: In place of the user's settings that would start a program, or leave files out.
_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=false",
    "core.sparseCheckout=false",
    "submodule.recurse=false",
    "protocol.file.allow=always",
)
_SUBMODULE_MODE = "160000"


def git(
    folder: Path, *words: str, text: str = "", check: bool = True, timeout: float | None = None
) -> str:
    """Git's output, given `text` as input. A failure raises, or without `check` gives nothing."""
    env = {name: value for name, value in os.environ.items() if name not in REPOSITORY_VARIABLES}
    settings = [word for setting in _SETTINGS for word in ("-c", setting)]
    done = subprocess.run(
        ["git", "--no-optional-locks", "-C", str(folder), *settings, *words],
        env=env | {"GIT_TERMINAL_PROMPT": "0"},
        input=text,
        capture_output=True,
        errors="surrogateescape",
        check=check,
        timeout=timeout,
    )
    return "" if done.returncode else done.stdout.rstrip("\n")


class Repository:
    """One of the user's repositories. `tree` is where its working tree would be."""

    def __init__(self, git_dir: Path, tree: Path) -> None:
        self.git_dir, self.tree = git_dir, tree
        #: Linked working trees share this folder.
        self.common = git_dir / self.ask("rev-parse", "--git-common-dir")

    def ask(self, *words: str) -> str:
        # Without a working tree named, git fails for a submodule whose folder is gone.
        return git(self.git_dir, "--git-dir=.", "--work-tree=.", *words, check=False)

    def has(self, commit: str) -> bool:
        return bool(self.ask("rev-parse", "--verify", "-q", f"{commit}^{{commit}}"))

    def copies_of_submodule(self, name: str, path: str) -> Iterator["Repository"]:
        stores = (self.git_dir / "modules" / name, self.common / "modules" / name)
        for place in (self.tree / path / ".git", *stores):
            if found := git(
                self.git_dir, "rev-parse", "--resolve-git-dir", str(place), check=False
            ):
                yield Repository(Path(found), self.tree / path)


def check_out(source: Repository, commit: str, target: Path) -> None:
    _borrow(source, target)
    git(target, "checkout", "-q", "--force", "--detach", commit)
    git(target, "submodule", "init", check=False)
    for name, path, wanted in _submodules(target):
        copies = list(source.copies_of_submodule(name, path))
        if copy := next((copy for copy in copies if copy.has(wanted)), None):
            check_out(copy, wanted, target / path)
        else:
            # One that the user has never fetched may be out of their reach, and not needed.
            update = ("submodule", "update", "--init", "--recursive", "--", path)
            git(target, *update, check=bool(copies))


def _borrow(source: Repository, target: Path) -> None:
    """Make an empty repository that sees the source's history, tags and origin.

    `git clone --shared` would leave out commits of a shallow source.
    """
    target.mkdir(parents=True, exist_ok=True)
    hashes = source.ask("rev-parse", "--show-object-format")
    git(target, "init", "-q", "--template=", f"--object-format={hashes}")
    own = target / ".git"
    (own / "objects/info/alternates").write_bytes(os.fsencode(source.common / "objects") + b"\n")
    if (source.common / "shallow").exists():
        shutil.copyfile(source.common / "shallow", own / "shallow")
    origin = source.ask("config", "remote.origin.url") or str(source.tree)
    git(target, "config", "remote.origin.url", origin)
    if source.ask("config", "remote.origin.promisor"):  # a partial clone fetches what it lacks
        git(target, "config", "remote.origin.promisor", "true")
    tags = source.ask("for-each-ref", "--format=create %(refname) %(objectname)", "refs/tags")
    if tags:
        git(target, "update-ref", "--stdin", text=f"{tags}\n")


def _submodules(tree: Path) -> Iterator[tuple[str, str, str]]:
    """The name, path and commit of each submodule of a checkout."""
    listed = git(tree, "config", "-zf", ".gitmodules", "--get-regexp", r"\.path$", check=False)
    names = {}
    for entry in filter(None, listed.split("\0")):
        key, _, path = entry.partition("\n")
        names[path] = key.removeprefix("submodule.").removesuffix(".path")
    for entry in git(tree, "ls-files", "-z", "--stage").split("\0"):
        facts, _, path = entry.partition("\t")
        if facts.startswith(_SUBMODULE_MODE):
            yield names.get(path, path), path, facts.split()[1]


def main(repository: str, commit: str, target: str) -> None:
    folder = Path(repository)
    try:
        git_dir = git(folder, "rev-parse", "--absolute-git-dir")
        tree = git(folder, "rev-parse", "--show-toplevel", check=False) or git_dir
        check_out(Repository(Path(git_dir), Path(tree)), commit, Path(target).absolute())
    except subprocess.CalledProcessError as error:
        sys.exit(f"cannot check out {commit}: {' '.join(error.stderr.split())}")


if __name__ == "__main__":
    main(*sys.argv[1:])
