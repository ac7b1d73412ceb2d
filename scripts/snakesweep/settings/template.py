"""Templates: split into words first and filled once, so that no value is ever parsed."""

import itertools
import os
import re
from collections.abc import Iterable, Sequence

from snakesweep.errors import SweepError
from snakesweep.records.arguments import split_args
from snakesweep.records.config import Params, as_text
from snakesweep.space.parameter import Parameter

BUILT_IN = ("id", "rep", "bin", "ranks", "omp", "run_dir", "build_dir")
#: Known only with `instances`. A parameter of such a name wins.
PER_INSTANCE = ("instance", "instance_name", "seed")

Words = tuple[str, ...]

#: `{name}`; `{env:NAME}`, a variable; or `{option:name}`, which is `--name` if that has a value.
_PLACEHOLDER = re.compile(r"(?<!\$)\{(?:(env|option):)?([^\W\d][\w.-]*)\}")
_QUOTED = re.compile(r"""'[^']*'|"(?:\\.|[^"\\])*"|\\.""")
_SHELL_SYNTAX = re.compile(r"(?<!\S)(\|\|?|&&|;|[12&]?>>?|2>&1|<|[12&]?>>?[/\w{]\S*)(?!\S)")


def split_template(setting: str, template: str | Sequence[str]) -> Words:
    if not isinstance(template, str):
        return tuple(template)
    template = template.replace("\\\n", " ")
    try:
        words = tuple(split_args(template))
    except ValueError as error:
        raise SweepError(
            f"the setting '{setting}' has an unclosed quote: {template}. "
            "Close it, or write the words as a list."
        ) from error
    if syntax := _SHELL_SYNTAX.search(_QUOTED.sub("_", template)):
        raise SweepError(
            f"the setting '{setting}' holds '{syntax[0]}', but no shell runs it. Output is kept in "
            "{run_dir}/stdout.txt and the setting 'stdin' feeds input; for more, use sh -c '...'."
        )
    return words


def default_args(parameters: Iterable[Parameter]) -> Words:
    """Stored rounds hold these words, so the plain `--name` stays wherever it will do."""
    words = []
    for parameter in parameters:
        name = parameter.name
        if name in ("omp", "ranks", "bin"):
            continue
        if parameter.kind != "flag":
            words.append(f"--{name}" if all(map(any, parameter.values)) else f"{{option:{name}}}")
        words.append(f"{{{name}}}")
    return tuple(words)


def placeholders(words: Sequence[str]) -> set[str]:
    return {name for word in words for kind, name in _PLACEHOLDER.findall(word) if kind != "env"}


def variables(words: Sequence[str]) -> set[str]:
    """The NAME of each `{env:NAME}`."""
    return {name for word in words for kind, name in _PLACEHOLDER.findall(word) if kind == "env"}


def fill_text(text: str, values: Params, *, ambient: bool = True) -> str:
    """Without `ambient`, `{env:NAME}` and `~/` stay as typed."""

    def value(match: re.Match[str]) -> str:
        kind, name = match.groups()
        if kind == "env":
            return os.environ.get(name, "") if ambient else match[0]
        if name not in values:
            return match[0]
        return f"--{name}" * any(values[name]) if kind else as_text(values[name])

    filled = _PLACEHOLDER.sub(value, text)
    if ambient and text.startswith("~/"):
        # Several words are more likely a script for a shell, which finds the folder itself.
        path = os.path.expanduser(filled)
        return path if len(text.split()) == 1 or os.path.exists(path) else filled
    return filled


def fill(words: Sequence[str], values: Params, *, ambient: bool = True) -> list[str]:
    """A word is repeated for each item of a list value, and dropped if it comes out empty."""
    filled = []
    for word in words:
        if "{" not in word and "~" not in word:
            filled.append(word)
            continue
        found = _PLACEHOLDER.findall(word)
        names = dict.fromkeys(name for kind, name in found if not kind and name in values)
        whole = {name: values[name] for kind, name in found if kind and name in values}
        options = [values[name] for name in names]
        for picked in itertools.product(*([o] if isinstance(o, str) else o for o in options)):
            own = whole | dict(zip(names, picked, strict=True))
            if text := fill_text(word, own, ambient=ambient):
                filled.append(text)
    return filled
