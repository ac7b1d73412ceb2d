"""Templates: split into words first and filled once, so that no value is ever parsed."""

import itertools
import re
from collections.abc import Sequence

from snakesweep.errors import SweepError
from snakesweep.records.arguments import split_args
from snakesweep.records.config import Params, as_text

BUILT_IN = ("id", "rep", "bin", "ranks", "omp", "run_dir", "build_dir")
#: Known only with `instances`. A parameter of such a name wins.
PER_INSTANCE = ("instance", "instance_name", "seed")

Words = tuple[str, ...]

_PLACEHOLDER = re.compile(r"(?<!\$)\{([^\W\d][\w.-]*)\}")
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


def placeholders(words: Sequence[str]) -> set[str]:
    return {name for word in words for name in _PLACEHOLDER.findall(word)}


def fill_text(text: str, values: Params) -> str:
    return _PLACEHOLDER.sub(lambda match: as_text(values.get(match[1], match[0])), text)


def fill(words: Sequence[str], values: Params) -> list[str]:
    """A word is repeated for each item of a list value, and dropped if it comes out empty."""
    filled = []
    for word in words:
        if "{" not in word:
            filled.append(word)
            continue
        names = dict.fromkeys(name for name in _PLACEHOLDER.findall(word) if name in values)
        options = [values[name] for name in names]
        for picked in itertools.product(*([o] if isinstance(o, str) else o for o in options)):
            if text := fill_text(word, dict(zip(names, picked, strict=True))):
                filled.append(text)
    return filled
