"""The content of the files that a measurement depends on."""

import hashlib
import itertools
import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from snakesweep.ledger.files import Json

_INTERPRETER = re.compile(
    r"(python|pypy|perl|ruby|node|lua|php|tclsh|julia|java|Rscript|octave|[gm]?awk|(ba|z|da)?sh)"
    r"[\d.]*"
)
_SCRIPTS = (".py", ".sh", ".pl", ".rb", ".js", ".lua", ".jl", ".r", ".jar", ".awk")
_OUTPUT_OPTIONS = ("-o", "--out", "--output", ">", ">>")
_WRAPPERS = ("env", "nice", "time", "timeout", "taskset", "numactl", "stdbuf", "srun", "mpirun")
_SHELL_WORD = re.compile(r"""[^\s;&|()<>"']+|>>?""")


class Fingerprints:
    """Digests by label: a path, relative where it is inside `workdir`, or a name on PATH."""

    def __init__(self, workdir: Path, known: Mapping[str, Json] | None = None) -> None:
        self._workdir = workdir
        self._known = dict(known or {})

    def label(self, path: Path) -> str:
        path = Path(os.path.normpath(path))
        inside = path.is_relative_to(self._workdir)
        return f"./{path.relative_to(self._workdir)}" if inside else str(path)

    def entry(self, label: str) -> Json:
        """The digest now (None for a missing file). An untouched file is not read again."""
        found = self._workdir / label if os.sep in label else shutil.which(label)
        members = _members(Path(found)) if found else []
        if not members:
            return {"sha256": None, "stamp": None}
        stats = [(s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in map(os.stat, members)]
        stamp = hashlib.sha256(repr(stats).encode()).hexdigest()[:16]
        if self._known.get(label, {}).get("stamp") != stamp:
            self._known[label] = {"sha256": _digest(members), "stamp": stamp}
        return self._known[label]

    def programs(
        self, argv: Sequence[str], cwd: Path, search: str | None = None, *, sources: bool = False
    ) -> Iterator[str]:
        """Labels of the programs and scripts in a command; with `sources`, of all its files.

        Other files that a command names are left alone, as it may well write them. `search` is
        the command's PATH, if the settings give it one.
        """
        wants_program, wants_script = True, False
        for before, word in zip(["", *argv], argv, strict=False):
            path = os.path.join(cwd, word)
            if word.startswith("-") or before in _OUTPUT_OPTIONS:
                continue
            if wants_script and before in ("-c", "-e", "-m"):
                wants_script = False
                inner = [word.replace(".", os.sep) + end for end in (".py", "/__main__.py")]
                inner = inner if before == "-m" else _SHELL_WORD.findall(word)
                yield from itertools.islice(self.programs(["true", *inner], cwd), 1, None)
            elif (
                wants_program
                and os.sep not in word
                and (not before or shutil.which(word, path=search))
            ):
                found = search and shutil.which(word, path=search)
                yield self.label(cwd / found) if found else word
                wants_program = word in _WRAPPERS
            elif not before or os.path.isfile(path):
                is_code = not before or word.lower().endswith(_SCRIPTS) or os.access(path, os.X_OK)
                if sources or wants_script or is_code:
                    yield self.label(Path(path))
                wants_program, wants_script = os.path.basename(word) in _WRAPPERS, False
            wants_script = wants_script or bool(_INTERPRETER.fullmatch(os.path.basename(word)))


def has_changed(recorded: Mapping[str, str | None], workdir: Path) -> bool:
    """Whether a file that can be found from `workdir` has another digest than `recorded`."""
    now = Fingerprints(workdir)
    return any(now.entry(label)["sha256"] not in (None, then) for label, then in recorded.items())


def _members(path: Path) -> list[Path]:
    paths = sorted(path.rglob("*")) if os.path.isdir(path) else [path]
    return [
        member
        for member in paths
        if os.path.isfile(member)
        and os.access(member, os.R_OK)
        and not {"__pycache__", ".git"} & set(member.relative_to(path).parts)
    ]


def _digest(members: list[Path]) -> str:
    digests = []
    for member in members:
        with member.open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").hexdigest())
    return (
        digests[0] if len(digests) == 1 else hashlib.sha256("".join(digests).encode()).hexdigest()
    )
