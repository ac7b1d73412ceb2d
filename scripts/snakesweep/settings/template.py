"""Templates: split into words first and filled once, so that no value is ever parsed."""

import functools
import itertools
import json
import os
import re
import shlex
from collections.abc import Iterable, Sequence

from snakesweep.errors import SweepError
from snakesweep.model.arguments import split_args
from snakesweep.model.config import Params, Value, as_text
from snakesweep.model.numbers import typed
from snakesweep.model.space.parameter import Parameter
from snakesweep.run.variables import mark, script_text
from snakesweep.settings.declaration import SETTINGS

BUILT_IN = ("id", "rep", "bin", "ranks", "omp", "run_dir", "build_dir")
#: Known only with `instances`. A parameter of such a name wins.
PER_INSTANCE = ("instance", "instance_name", "seed")

#: How a parameter becomes arguments, unless the setting `style` says otherwise.
STYLE: str = SETTINGS["style"].default
Words = tuple[str, ...]

#: `{name}`; `{env:NAME}`, a variable; `{option:name}`, which is `--name` if that has a value;
#: `{if:name}`, which adds nothing, but ties its word to a parameter that may be inactive;
#: `{json:name}`; or `{split:name}`, whose further words follow the word that it stands in.
_PLACEHOLDER = re.compile(r"(?<!\$)\{(?:(env|option|if|json|split):)?([^\W\d][\w.-]*)\}")
_OPTION = re.compile(r"--?[^\W\d]")
_QUOTED = re.compile(r"""'[^']*'|"(?:\\.|[^"\\])*"|\\.""")
_SHELL_SYNTAX = re.compile(r"(?<!\S)(\|\|?|&&|;|[12&]?>>?|2>&1|<|[12&]?>>?[/\w{]\S*)(?!\S)")


class Inactive(tuple[str, ...]):
    """The value of an inactive parameter: no words."""

    #: Whether an option just before it is its own. Not so if its values are options themselves.
    has_option: bool

    def __new__(cls, has_option: bool) -> "Inactive":
        self = super().__new__(cls)
        self.has_option = has_option
        return self


class Arguments(str):
    """The value of `{args}`. A word of its own becomes `words`; in a longer one they are quoted."""

    words: Sequence[str]

    def __new__(cls, words: Sequence[str]) -> "Arguments":
        self = super().__new__(cls, script_text(words))
        self.words = words
        return self


class WithOptions(str):
    """An instance. In a command, its options follow the word that names it."""

    options: Sequence[str]

    def __new__(cls, text: str, options: Sequence[str]) -> "WithOptions":
        self = super().__new__(cls, text)
        self.options = options
        return self


def as_json(value: Value) -> str:
    """In the form that YAML 1.1 and TOML read alike."""
    if isinstance(value, Inactive):
        return "null"
    if not isinstance(value, str):
        return f"[{', '.join(map(as_json, value))}]"
    if value.lower() in ("true", "false"):
        return value.lower()
    return (
        json.dumps(value, ensure_ascii=False)
        if isinstance(typed(value), str)
        else yaml_number(value)
    )


def yaml_number(text: str) -> str:
    """YAML 1.1 takes an exponent only after a point, and with its sign."""
    if not (parts := re.fullmatch(r"(-?(?:0|[1-9]\d*))(\.\d+)?[eE]([-+]?)(\d{1,3})", text)):
        return text
    return f"{parts[1]}{parts[2] or '.0'}e{parts[3] or '+'}{parts[4]}"


def conditional_names(parameters: Iterable[Parameter]) -> dict[str, bool]:
    """For each parameter with a condition, its `Inactive.has_option`."""
    return {
        one.name: one.kind != "flag" and not any(_OPTION.match(as_text(v)) for v in one.values)
        for one in parameters
        if one.when
    }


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


def default_args(parameters: Iterable[Parameter], style: str = STYLE) -> Words:
    """The template of `args` if none is given. Rounds store it, so its words must not change."""
    words = []
    for parameter in parameters:
        name, own = parameter.name, parameter.style or style
        may_go = f"{{if:{name}}}" if parameter.when or parameter.default is not None else ""
        if parameter.switch is not None:
            has_lists = any(not isinstance(value, str) for value in parameter.values)
            kind = "split:" if has_lists and parameter.switch[-1:].strip() else ""
            *options, last = f"{parameter.switch}{{{kind}{name}}}".split()
            words += [*(may_go + word for word in options), last]
        elif name in ("omp", "ranks", "bin"):
            continue
        elif parameter.kind == "flag" or (own == STYLE and _chooses_options(parameter)):
            words.append(f"{{{name}}}")
        elif own == STYLE:
            is_always = all(map(any, parameter.values)) and not may_go
            words += [f"--{name}" if is_always else f"{{option:{name}}}", f"{{{name}}}"]
        else:
            if "{value}" not in own:
                raise SweepError(
                    f'the style {own} has no {{value}}. Write it like "--{{name}}={{value}}".'
                )
            for word in split_template("style", own):
                filled = f"{{{name}}}".join(
                    part.replace("{name}", name) for part in word.split("{value}")
                )
                words.append(filled if "{value}" in word else may_go + filled)
    return tuple(words)


def _chooses_options(parameter: Parameter) -> bool:
    """Whether its values are options themselves, as in [--first, --pcost]."""
    texts = [as_text(value) for value in parameter.values if value]
    return not parameter.style and bool(texts) and all(re.match(r"--?[A-Za-z]", t) for t in texts)


def placeholders(words: Sequence[str]) -> set[str]:
    return {name for word in words for kind, name in _PLACEHOLDER.findall(word) if kind != "env"}


def variables(words: Sequence[str]) -> set[str]:
    """The NAME of each `{env:NAME}`."""
    return {name for word in words for kind, name in _PLACEHOLDER.findall(word) if kind == "env"}


def fill_text(text: str, values: Params, *, ambient: bool = True) -> str:
    """`{env:NAME}` becomes a mark for the runner. Without `ambient`, it and `~/` stay as typed."""

    def value(match: re.Match[str]) -> str:
        kind, name = match.groups()
        if kind == "env":
            return mark(name) if ambient else match[0]
        if name not in values:
            return match[0]
        if kind == "if":
            return ""
        if kind == "json":
            return as_json(values[name])
        if kind == "split":
            own = values[name]
            return own if isinstance(own, str) else "".join(own[:1])
        if kind == "option":
            return f"--{name}" if any(values[name]) else ""
        return as_text(values[name])

    filled = _PLACEHOLDER.sub(value, text)
    if ambient and text.startswith("~/"):
        # Several words are more likely a script for a shell, which finds the folder itself.
        path = os.path.expanduser(filled)
        return path if len(text.split()) == 1 or os.path.exists(path) else filled
    return filled


def active_words(words: Sequence[str], values: Params) -> Sequence[str]:
    """Without each word that names an inactive parameter, and the option just before it."""
    inactive = {name: value for name, value in values.items() if isinstance(value, Inactive)}
    if not inactive:
        return words
    kept: list[str] = []
    before = ""
    for word in words:
        names = [name for name in _ties(word) if name in inactive]
        if not names:
            kept.append(word)
        elif len(word.split(None, 1)) > 1:  # a script: the rest of it stays
            parts = re.findall(r"(\s*)(\S+)", word)
            pieces = [piece for _, piece in parts]
            kept.append(_rejoined(parts, active_words(pieces, values)))
        elif _is_bare_option(before) and not word.startswith(("-", "{if:", "{option:")):
            del kept[len(kept) - any(inactive[name].has_option for name in names) :]
        before = word
    return kept


@functools.lru_cache(maxsize=4096)
def _ties(word: str) -> tuple[str, ...]:
    """The names that take the word with them when they are inactive."""
    return tuple(name for kind, name in _PLACEHOLDER.findall(word) if kind not in ("env", "json"))


@functools.lru_cache(maxsize=4096)
def _is_bare_option(word: str) -> bool:
    return bool(_OPTION.match(word)) and not re.search(r"[={\s]", word)


def _rejoined(parts: Sequence[tuple[str, str]], kept: Sequence[str]) -> str:
    """`kept` are some of the parts' words. Line breaks stay, as they end a script's commands."""
    text, rest = "", list(kept)
    for space, piece in parts:
        if rest and piece is rest[0]:
            text += space + rest.pop(0)
        elif "\n" in space:
            text += "\n"
    return text


def fill(words: Sequence[str], values: Params, *, ambient: bool = True) -> list[str]:
    """A word is repeated for each item of a list value, and dropped if it comes out empty."""
    filled = []
    for word in active_words(words, values):
        if "{" not in word and "~" not in word:
            filled.append(word)
            continue
        if word == "{args}" and isinstance(arguments := values.get("args"), Arguments):
            filled += arguments.words
            continue
        found = _PLACEHOLDER.findall(word)
        names = dict.fromkeys(name for kind, name in found if not kind and name in values)
        whole = {name: values[name] for kind, name in found if kind and name in values}
        options = [values[name] for name in names]
        further = [
            w
            for kind, n in found
            if kind == "split" and not isinstance(values[n], str)
            for w in values[n][1:]
        ]
        for place, one in enumerate(options):
            if isinstance(one, WithOptions) and one.options and len(word.split()) > 1:  # a script
                options[place] = f"{one} {shlex.join(one.options)}"
            elif isinstance(one, WithOptions):
                further += one.options
        for picked in itertools.product(*([o] if isinstance(o, str) else o for o in options)):
            own = whole | dict(zip(names, picked, strict=True))
            if text := fill_text(word, own, ambient=ambient):
                filled.append(text)
        filled += further
    return filled
