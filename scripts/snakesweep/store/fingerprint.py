"""The content of the files that a measurement depends on."""

import functools
import hashlib
import itertools
import os
import re
import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from snakesweep.model.arguments import script_words
from snakesweep.run.content import Content, content_of
from snakesweep.run.variables import mark, masked

_INTERPRETER = re.compile(
    r"(python|pypy|perl|ruby|node|lua|php|tclsh|julia|java|Rscript|octave|[gm]?awk|(ba|z|da)?sh)"
    r"[\d.]*"
)
_SCRIPTS = (".py", ".sh", ".pl", ".rb", ".js", ".lua", ".jl", ".r", ".jar", ".awk")
_OUTPUT_OPTIONS = ("-o", "--out", "--output", ">", ">>")
_WRAPPERS = ("env", "nice", "time", "timeout", "taskset", "numactl", "stdbuf", "srun", "mpirun")
_SHELL_WORD = re.compile(r"""[^\s;&|()<>"']+|>>?""")
#: Files here are the kernel's, or a process's own streams.
_NO_DATA = ("/proc/", "/sys/", "/dev/std", "/dev/fd/")


def variable_digest(name: str) -> str:
    """A digest of the variable's present value, as `SALT:HASH`."""
    return _digest(os.environ.get(name, ""), secrets.token_hex(16))


def changed_variable(recorded: Mapping[str, str]) -> str | None:
    """The name of a variable that is set, and no longer has its recorded digest."""
    for name, digest in recorded.items():
        if name in os.environ and _digest(os.environ[name], digest.partition(":")[0]) != digest:
            return name
    return None


@functools.cache
def _digest(value: str, salt: str) -> str:
    # The costs are those that scrypt's author gives for a login.
    hashed = hashlib.scrypt(os.fsencode(value), salt=salt.encode(), n=2**14, r=8, p=1, dklen=32)
    return f"{salt}:{hashed.hex()}"


class DataLabel(str):
    """The label of a file that a command names, and may read or write."""


class Fingerprints:
    """Digests by label: a path, relative where it is inside `workdir`, or a name on PATH.

    It holds `$NAME` where the path came from `{env:NAME}`.
    """

    def __init__(self, workdir: Path, known: Mapping[str, Any] | None = None) -> None:
        self._workdir = workdir
        self._known: dict[str, Content] = dict(known or {})
        self._on_path: dict[str, str | None] = {}
        #: Where a file is read: a round that has frozen it reads its copy.
        self.located: Callable[[Path], Path] = lambda path: path

    def label(self, path: Path | str) -> str:
        path = Path(os.path.normpath(path))
        inside = path.is_relative_to(self._workdir)
        return f"./{path.relative_to(self._workdir)}" if inside else str(path)

    def masked(self, label: str, variables: Iterable[str]) -> str:
        """With `$NAME` for a variable's value, also one that the label holds as a relative path."""
        variables = sorted(variables)
        for name in variables:
            value = os.environ.get(name, "")
            start = self.label(value) if os.path.isabs(value) else ""
            if start.startswith("./") and start != "./." and label.startswith(start):
                return masked(mark(name) + label.removeprefix(start), variables)
        return masked(label, variables)

    def path(self, label: str) -> str | None:
        """The file that a label names. None for a program that is not on PATH."""
        if "$" in label and not os.path.exists(self._workdir / label):
            label = os.path.expandvars(label)
        if os.sep not in label and not self._on_path.get(label):
            self._on_path[label] = shutil.which(label)
        found = label if os.sep in label else self._on_path[label]
        return str(self.located(self._workdir / found)) if found else None

    def entry(self, label: str) -> Content:
        """The digest now (None for a missing file). An untouched file is not read again."""
        self._known[label] = content_of(self.path(label) or "", self._known.get(label))
        return self._known[label]

    def programs(
        self,
        argv: Sequence[str],
        cwd: Path,
        search: str | None = None,
        *,
        sources: bool = False,
        guesses: bool = True,
    ) -> Iterator[str]:
        """Labels of the programs and scripts in a command; with `sources`, of all its files.

        Other files that a command names are left alone, as it may well write them. `search` is
        the command's PATH, if the settings give it one. Without `guesses`, an argument that
        merely looks like a program is left out too.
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
                if sources or wants_script or (is_code and (guesses or wants_program)):
                    yield self.label(Path(path))
                wants_program, wants_script = os.path.basename(word) in _WRAPPERS, False
            wants_script = wants_script or bool(_INTERPRETER.fullmatch(os.path.basename(word)))


def possible_paths(words: Iterable[str]) -> set[str]:
    """Each word, and each part of it that may be a path, as in a script, `--in=a,b` or `@list`."""
    found = set()
    for word in words:
        found |= {word, word.partition("=")[2], *script_words(word)}
        if re.match(r"-[A-Za-z].", word):  # as in -fprogram.awk
            found.add(word[2:])
        found.update(part[1:-1] for part in re.findall(r"""'[^']*'|"[^"]*\"""", word))
    found |= {part for text in found for part in re.split("[,:@]", text)}
    return {path for path in found if path and not path.startswith(_NO_DATA)}


def outputs(argv: Sequence[str], *, surely: bool = False) -> Iterator[str]:
    """The paths that a command, or a script in it, names as its output.

    `surely` leaves out what follows `-o`, which to grep and others is a plain switch.
    """
    options = _OUTPUT_OPTIONS[1:] if surely else _OUTPUT_OPTIONS
    words = [part for word in argv for part in _SHELL_WORD.findall(word.replace("=", " "))]
    pairs = [*itertools.pairwise(argv), *itertools.pairwise(words)]
    return (word for before, word in pairs if before in options)


def has_changed(recorded: Mapping[str, str | None], workdir: Path) -> bool:
    """Whether a file that can be found from `workdir` has another digest than `recorded`."""
    now = Fingerprints(workdir)
    return any(now.entry(label)["sha256"] not in (None, then) for label, then in recorded.items())
