"""A config: one row of configs.tsv."""

import hashlib
import re
import shlex
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from snakesweep.model.numbers import typed
from snakesweep.model.plan import SEARCH, PlannedRun

COLUMNS = ("id", "target", "bin", "ranks", "omp", "rep", "args")

#: A parameter's value as the user typed it. Several words make several arguments.
Value = str | tuple[str, ...]
Params = Mapping[str, Value]

_PLAIN_ID = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.+-]{0,79}")


class Config(NamedTuple):
    id: str
    target: str = ""
    bin: str = ""
    ranks: int = 1
    omp: int = 1
    rep: int = 1
    args: str = ""
    #: Known for generated configs; for hand-written ones they are read from `args`.
    params: Params | None = None
    #: The line of the user's table, for messages.
    line: int = 0
    #: For building and running it at a cheap level of fidelity.
    level: str = ""

    @property
    def cores(self) -> int:
        return self.ranks * self.omp

    @property
    def described(self) -> str:
        """Its arguments, and any parameter that travels in another way."""
        texts = {name: as_text(value) for name, value in (self.params or {}).items()}
        others = (
            f"{name}={shlex.quote(text)}"
            for name, text in texts.items()
            if text and text not in self.args
        )
        return " ".join(filter(None, [self.args, *others]))


def as_text(value: Value) -> str:
    return value if isinstance(value, str) else " ".join(value)


def setting_text(name: str, value: Value) -> str:
    """Such as `block=64`. A value that is an option says it all."""
    text = as_text(value)
    return text if re.match(r"--?[^\W\d]\S", text) else f"{name}={shlex.quote(text)}"


def is_same(one: Value, other: Value) -> bool:
    """As text, or as numbers: `100` is `1e2`."""
    return one == other or typed(as_text(one)) == typed(as_text(other))


def revision_value(names: Sequence[str], commit: str) -> str:
    """A git parameter's value: the names as typed, and the short hash."""
    return f"{'='.join(names)}@{commit[:10]}"


def is_revision(value: str, name: str) -> bool:
    """Whether `name` is one of those in a `revision_value`, or its hash."""
    names, _, commit = value.rpartition("@")
    return name in (value, *names.split("=")) or (len(name) >= 4 and commit.startswith(name[:10]))


def named_values(text: str) -> dict[str, str]:
    """From `a=1,b=2`. Empty for text of another form."""
    pairs = [part.partition("=") for part in re.split(r",\s*(?=[^\W\d][\w.-]*=)", text)]
    return {name.strip(): value.strip() for name, _, value in pairs} if pairs[0][1] else {}


def changed_names(before: Params, after: Params) -> list[str]:
    """The parameters whose values differ, and those that only one has."""
    return [
        n
        for n in {**before, **after}
        if n not in before or n not in after or not is_same(before[n], after[n])
    ]


def run_name(run: PlannedRun, level: str = "", *, clashes: bool = False) -> str:
    """The folder of one run under runs/, which is also its `run_id`.

    An id that is no safe file name, or that `clashes` with another but for letter case, gets a
    digest so that it has a folder of its own on any file system.
    """
    stem = run.config_id
    if clashes or not _PLAIN_ID.fullmatch(stem):
        stem = _with_digest(stem, stem, 10)
    if run.instance:
        stem += "@" + _with_digest(run.instance.rpartition("/")[2], run.instance, 8)
    if level:
        stem += "_at_" + (
            level if re.fullmatch("[a-z0-9.]{1,20}", level) else _with_digest(level, level, 8)
        )
    return f"{stem}_rep{run.rep:03d}" + ("" if run.public_stage == SEARCH else f"_{run.stage}")


def _with_digest(shown: str, whole: str, digits: int) -> str:
    readable = re.sub(r"[^A-Za-z0-9_]+", "_", shown)[:40]
    return f"{readable}-{hashlib.sha256(whole.encode()).hexdigest()[:digits]}"
