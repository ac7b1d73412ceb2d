"""The types of settings. Each says how its text is read, and in words what it takes."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from snakesweep import limits
from snakesweep.model.numbers import parse_number, parse_switch
from snakesweep.run.figures import TIME_UNIT, read_seconds

#: Of clock times only hours:minutes:seconds, as 1:30 could be 90 seconds or 90 minutes.
_DURATION = rf"(\d+-)?\d+:[0-5]\d:[0-5]\d|(\d+(\.\d+)? *{TIME_UNIT} *)+"
_SIZE = r"(\d{1,9}(?:\.\d+)?) *([kmgt])(?:i?b)?"


@dataclass(frozen=True)
class Form:
    #: It completes the sentence "It takes ...".
    takes: str
    #: From the typed text to the value. What it cannot read it returns, for the type to refuse.
    read: Callable[[str], Any] = str
    #: Whether it is a list that may also be typed as one item, or as items with this between.
    is_list: bool = False
    separator: str | None = None
    #: Whether `min: size`, which YAML reads as a mapping, means the text `min:size`.
    joins_pairs: bool = False
    #: Whether an error quotes the text, as the value that was read would puzzle.
    quotes_text: bool = False


def parse_duration(text: str) -> float | None:
    """The seconds in `90`, `1h 30m` or `01:30:00`. None if it is no duration."""
    if (number := parse_number(text)) is not None:
        return number
    text = re.sub(r"(?<![a-z])d(?![a-z])", "days", text.strip().lower())
    return read_seconds(text) if re.fullmatch(_DURATION, text) else None


def keyword(text: str) -> str:
    """`Build_Failed` is `build-failed`."""
    return re.sub("[_ ]", "-", text.strip().lower())


def _whole_number(text: str) -> int | str:
    number = parse_number(text)
    if number is None or not number.is_integer():
        return text
    return int(text) if text.strip().isdecimal() else int(number)


def _switch(text: str) -> bool | str:
    switch = parse_switch(text)
    return text if switch is None else switch


def _duration(text: str) -> float | str:
    seconds = parse_duration(text)
    return text.strip().lower() if seconds is None else seconds


def _penalty(text: str) -> float | str:
    """The solver competitions' PAR10 is `10x`."""
    return _duration(re.sub(r"^par *(\d+)$", r"\1x", text.strip().lower()))


def _confirmation(text: str) -> bool | int | str:
    word = text.strip().lower()
    if word.isdecimal():
        return int(word) or False
    return _switch(word)


def _size(text: str) -> int | str:
    if size := re.fullmatch(_SIZE, text.strip().lower()):
        return int(float(size[1]) * 1024 ** (1 + "kmgt".index(size[2])))
    return text


def whole_number(ends: str) -> Form:
    return Form(f"a whole number {ends}", _whole_number)


def _up_to(limit: int) -> Form:
    return Form(f"a whole number from 1 up. The limit is {limit:,}", _whole_number)


Switch = Annotated[bool, Form("true or false", _switch)]
Count = Annotated[int, Meta(ge=1), Form("a whole number from 1 up", _whole_number)]
Seed = Annotated[int, Meta(ge=0), Form("a whole number from 0 up", _whole_number)]
Repetitions = Annotated[int, Meta(ge=1, le=limits.REPETITIONS), _up_to(limits.REPETITIONS)]
Samples = Annotated[int, Meta(ge=1, le=limits.CONFIGS), _up_to(limits.CONFIGS)]
Memory = Annotated[
    int,
    Meta(ge=limits.LEAST_MEMORY),
    Form("a size of at least 32M, with its unit, such as 512M or 2G", _size, quotes_text=True),
]

Duration = Annotated[
    float, Meta(gt=0), Form("a duration above 0, such as 90, 90s, 30m, 2h or 01:30:00", _duration)
]
Margin = Annotated[float, Meta(ge=0), Form("a duration, such as 2 or 1m", _duration)]
Deadline = Annotated[
    Annotated[float, Meta(ge=0)] | Annotated[str, Meta(pattern="^allocation$")],
    Form("a duration, such as 90, 90s, 30m, 2h or 01:30:00, or the word allocation", _duration),
]

Label = Annotated[str, Form("a label")]
Program = Annotated[str, Form("a program's name or path")]
File = Annotated[str, Form("the path of a file")]
Table = Annotated[str, Form("the path of a configs.tsv")]
Folder = Annotated[str, Form("the path of a folder")]
WorkingFolder = Annotated[str, Form('the path of a folder, or "{run_dir}" with the quotes')]
Paths = Annotated[Sequence[str], Form("a list of files or folders", is_list=True)]
Conda = Annotated[str, Form("the path of an environment's .yaml file, or its name")]
RoundName = Annotated[
    str,
    Meta(pattern=r"^(?!latest$)\w[\w .+-]{0,99}$"),
    Form("new, or a name other than latest, made of letters, digits, dots and dashes"),
]

Template = Annotated[
    str | list[str], Form("a line of text or a list of words; quote it if it starts with a brace")
]
Style = Annotated[str, Form('text in quotes, such as "--{name}={value}"')]
Variables = Annotated[
    Mapping[Annotated[str, Meta(pattern=r"^[^=\s]+$")], str],
    Form("a mapping from variable names to text; quote text that starts with a brace"),
]
InputFiles = Annotated[
    Mapping[str, str], Form("a mapping from file names to the paths of their templates")
]
ExitCodes = Annotated[
    Sequence[Annotated[int, Meta(ge=0, le=255)]],
    Meta(min_length=1),
    Form(
        "a list of exit codes from 0 to 255, such as [10, 20]",
        _whole_number,
        is_list=True,
        separator=",",
    ),
]


class ServiceCommands(msgspec.Struct, forbid_unknown_fields=True):
    start: Template
    ready: Template = ""


Service = Annotated[
    ServiceCommands,
    Form("two commands, as in {start: 'server --port {port}', ready: 'ping {port}'}"),
]

Space = Annotated[
    str | dict[str, Any],
    Form(
        "the path of a YAML file, of a space.tsv or of irace's parameters.txt, or a mapping from "
        "parameter names to their values"
    ),
]
Constraints = Annotated[
    Sequence[str], Form("a list of expressions, such as a * b <= 1024", is_list=True)
]
Baseline = Annotated[
    str | dict[str, Any], Form("a config's id, or a mapping from parameter names to values")
]
Starts = Annotated[
    str | dict[str, Any] | Sequence[str | dict[str, Any]],
    Form("a mapping from parameter names to values, a round, or a list of these"),
]
Instances = Annotated[
    str | list[Any] | dict[str, Any],
    Form("a glob, a folder, a list, {file: list.txt}, {range: [0, 99]} or {values: [a, b]}"),
]
Levels = Annotated[
    dict[str, Any], Form("a name and its levels, the cheapest first, such as {epochs: [3, 9, 27]}")
]

Measure = Annotated[
    str | dict[str, str],
    Form("tune-line, wall, json:PATH, file:PATH or {kind: regex, score: 'PATTERN'}"),
]
Objective = Annotated[
    str,
    Form(
        "max-score, min-elapsed, score-per-sec, min-score, min:METRIC or max:METRIC",
        joins_pairs=True,
    ),
]
Objectives = Annotated[
    Sequence[str],
    Form("a list of objectives, such as [min:elapsed, min:size]", is_list=True, joins_pairs=True),
]
Limits = Annotated[
    Sequence[str], Form("a list of comparisons of metrics, such as maxrss_mb <= 512", is_list=True)
]
Answers = Annotated[
    Sequence[str],
    Form("stdout, exit_code, a metric, or a list of these", str.lower, is_list=True, separator=","),
]
Sizes = Annotated[
    Mapping[str, str],
    Form("a mapping from metric names to paths; quote a path that starts with a brace"),
]
Penalty = Annotated[
    float | Annotated[str, Meta(pattern=r"^[1-9]\d{0,5}(\.\d+)? ?x$")],
    Form("a multiple of timeout, such as 10x, or a number in the objective's units", _penalty),
]
Share = Annotated[
    str,
    Meta(pattern=r"^(0|(\d{1,3}(\.\d+)?|\.\d+) ?%)$"),
    Form("a share with its percent sign, such as 5%"),
]
Confirmation = Annotated[
    bool
    | Annotated[int, Meta(ge=2, le=10_000)]
    | Annotated[str, Meta(pattern=r"^([1-9]|[1-8]\d|90)(\.\d+)? ?%$")],
    Form(
        "true, false, a share of the deadline from 1% to 90%, or from 2 to 10000 runs for each "
        "finalist",
        _confirmation,
    ),
]
Note = Literal[
    "ok",
    "incorrect",
    "failed",
    "timeout",
    "killed-or-incomplete",
    "missing-bin",
    "invalid-config",
    "no-measurement",
    "build-failed",
    "raced",
    "capped",
    "over-limit",
    "out-of-memory",
]
Notes = Annotated[
    Sequence[Note],
    Form("a list of notes values, such as [failed]", keyword, is_list=True, separator=","),
]
