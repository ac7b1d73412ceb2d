"""Everything that the runner needs to know of one run or build, as plain JSON.

Any text in it may hold the marks of `variables`.
"""

from collections.abc import Sequence
from typing import Any, NotRequired, TypedDict

from snakesweep.run.content import Content

Meta = dict[str, Any]
#: The runner fills this, as only its machine knows which ports are free.
PORT = "{port}"


class Measure(TypedDict):
    #: The name of one of the readings in `measure`, such as `tune-line`.
    kind: str
    path: NotRequired[str]
    stream: NotRequired[str]
    patterns: NotRequired[dict[str, str]]
    #: Of a suite: it matches once for each benchmark.
    pattern: NotRequired[str]
    #: Where a JSON file holds each figure, such as `results.0.elapsed`.
    keys_at: NotRequired[dict[str, str]]
    #: Of a time that is printed without one.
    unit: NotRequired[str]


class Refusal(TypedDict):
    """Why a run is recorded without being launched."""

    outcome: str
    exit_code: int
    detail: str
    log: NotRequired[str]


class RunSettings(TypedDict, total=False):
    """The settings that reach a run as they are. Naming one here is all that it takes."""

    warmup: int
    agree: Sequence[str]
    #: In bytes.
    memory: int | None


class RunSpec(RunSettings):
    #: The snapshot's folder. All paths are absolute.
    folder: str
    name: str
    argv: list[str]
    cwd: str
    env: dict[str, str]
    measure: Measure
    timeout: float | None
    rep: NotRequired[int]
    instance: NotRequired[str]
    stage: NotRequired[str]
    fidelity: NotRequired[str]
    ranks: NotRequired[int]
    omp: NotRequired[int]
    stdin: NotRequired[str | None]
    check: NotRequired[list[str]]
    #: Under `agree`, the baseline's answer, once it is known.
    expected: NotRequired[dict[str, str | float | None]]
    #: A command whose output `measure` reads in place of the program's.
    judge: NotRequired[list[str]]
    #: By the name of a metric, the file whose size it is.
    sizes: NotRequired[dict[str, str]]
    #: A command that runs before each warm-up and before the run.
    prepare: NotRequired[list[str]]
    #: The commands that start a server, and that succeed once it is ready.
    service: NotRequired[list[str]]
    ready: NotRequired[list[str]]
    #: Whether `PORT` is to be filled; what with; and whether `prepare` names it.
    fills_port: NotRequired[bool]
    port: NotRequired[int]
    prepares_service: NotRequired[bool]
    #: How many CPUs it is pinned to.
    pin: NotRequired[int]
    #: What activating a conda environment sets; and for the record, the words that do so.
    activation: NotRequired[dict[str, str]]
    conda: NotRequired[list[str]]
    #: By path, what its programs and inputs must hold before and after it.
    watched: NotRequired[dict[str, Content]]
    #: Variables that its commands do not inherit.
    unset: NotRequired[list[str]]
    ok_exit: NotRequired[list[int]]
    #: Seconds after which the run cannot win any more.
    cap: NotRequired[float | None]
    #: Seconds since the epoch at which the run is stopped and nothing is recorded.
    deadline: NotRequired[float | None]
    #: A scheduler may end this job, and may signal the program before it signals us.
    preemptible: NotRequired[bool]
    #: Folders to make first.
    needs: NotRequired[list[str]]
    #: By their names in the folder: the text of files to write, and the targets of links to make.
    files: NotRequired[dict[str, str]]
    links: NotRequired[dict[str, str]]
    #: Files outside the run's own folder that it is taken to read only.
    shared: NotRequired[list[str]]
    #: Drop what a good run wrote, and most of its output.
    only_logs: NotRequired[bool]
    #: For the record: the command that built the program.
    build: NotRequired[list[str]]
    #: A build's folder, whose digest is recorded.
    product: NotRequired[str]
    refusal: NotRequired[Refusal]
    tags: NotRequired[dict[str, str]]
    git: NotRequired[dict[str, Any]]
