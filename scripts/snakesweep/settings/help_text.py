"""Reading options out of a help text like cadical's, minisat's, gcc's, argparse's or Click's."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

from snakesweep.model.numbers import parse_number, parse_switch

_OPTION = r"--?[A-Za-z0-9][\w.+-]*"
_NUMBER = r"-?(?:\d+\.?\d*(?:e[-+]?\d+)?|inf|imax|imin)"
_ESCAPES = re.compile(r"\x1b\[[0-9;]*[A-Za-z]|.\x08")
_FROM_PYTHON = re.compile(r"(?i)show this (help )?message and exit")
_DEFAULT = re.compile(r"(?i)[(\[]default[:=]? +([^\s;)\]]+)[;)\]]")
_MINISAT = re.compile(rf"({_OPTION}) *= *<(\w+)> *([(\[]) *({_NUMBER}) *\.\. *({_NUMBER}) *([)\]])")
_CLICK_RANGE = re.compile(rf"(?:({_NUMBER})(<=?))?x(?:(<=?|>=?)({_NUMBER}))[;\]]")
_WHOLE_LIMITS = {"imax": 2.0**31 - 1, "imin": -(2.0**31)}


@dataclass
class Option:
    #: As it is typed, such as `--elim`. A value follows it after `joint`, which is `=` or a space.
    word: str
    help: str
    joint: str = " "
    default: str | None = None
    #: One of these three says which values it takes. With none, the text does not give them.
    flag: tuple[str, ...] = ()
    choices: tuple[str, ...] = ()
    ends: tuple[float, float] | None = None
    is_whole: bool = True
    #: Whether each end is itself no value.
    open_ends: tuple[bool, bool] = (False, False)

    @property
    def is_usable(self) -> bool:
        return bool(self.flag or self.choices[1:] or self.ends)


def read_options(text: str) -> list[Option]:
    """Each option once. Of two entries for one word, the one that gives values is kept."""
    text = _ESCAPES.sub("", text)
    found: dict[str, Option] = {}
    is_python = bool(_FROM_PYTHON.search(" ".join(text.split())))
    for head, rest in _entries(text):
        option = _read(head, rest, is_python)
        if option.word not in found or (option.is_usable and not found[option.word].is_usable):
            found[option.word] = option
    return list(found.values())


def _entries(text: str) -> Iterator[tuple[str, str]]:
    """Each option's own line, and the more deeply indented lines that follow it, as one."""
    head, indent, rest = "", 0, list[str]()
    for line in [*text.expandtabs().splitlines(), "end"]:
        depth = len(line) - len(line.lstrip())
        starts = (
            depth <= 8 and re.match(_OPTION, line.lstrip()) and not (head and depth > indent + 4)
        )
        if head and line.strip() and (starts or depth <= indent):
            yield head, " ".join(rest)
            head = ""
        if starts:
            head, indent, rest = line.strip(), depth, []
        elif head and line.strip():
            rest.append(line.strip())


def _read(head: str, rest: str, is_python: bool) -> Option:
    if match := _MINISAT.match(head):
        word, kind, left, low, high, right = match.groups()
        option = Option(word, rest, "=", _stated_default(head), is_whole=kind.startswith("int"))
        option.ends, option.open_ends = (_end(low), _end(high)), (left == "(", right == ")")
        return option
    usage, _, said = (
        part.strip() for part in (re.split(r"( {2,})", head, maxsplit=1) + [""] * 2)[:3]
    )
    if (
        not is_python
        and (tight := re.match(rf"({_OPTION}=\S+) (\S.*)", usage))
        and "," not in tight[1][-1:]
    ):
        usage, said = tight[1], f"{tight[2]} {said}".strip()  # a long one leaves a single space
    said = " ".join(f"{said} {rest}".split())
    words = re.findall(rf"(?:^|, *| [/|] )({_OPTION})", usage)
    negated = [word for word in words if word.replace("-no-", "-", 1) in words and "-no-" in word]
    word = max((word for word in words if word not in negated), key=len)
    option = Option(word, said, default=_stated_default(said))
    value = re.search(rf"{re.escape(word)}([= ])((?![/|] ).*?)(?:, -|$)", usage)
    if word == "--param" and value:  # gcc's --param=NAME=VALUES
        name, _, values = value[2].partition("=")
        option.word, option.joint = f"--param={name}", "="
        _read_values(option, values, said)
    elif value and (value[2] or value[1] == "="):
        option.joint = value[1]
        _read_values(option, value[2], said)
    elif (state := re.fullmatch(r"\[(enabled|disabled)\]", said)) and word.startswith(("-f", "-m")):
        other = word[:2] + (word[5:] if word[2:].startswith("no-") else f"no-{word[2:]}")
        option.flag = (word, other)
        option.default = "on" if state[1] == "enabled" else "off"
        option.help = ""
    else:
        _read_switch(option, words, usage, is_python)
    return option


def _read_switch(option: Option, words: list[str], usage: str, is_python: bool) -> None:
    """A lone switch of an unknown program is left out: it may be an action, such as `--build`."""
    pair = (
        [max(re.findall(_OPTION, side), key=len) for side in usage.split(" / ")]
        if " / " in usage
        else []
    )
    pair = pair or [
        word for word in words if word in (option.word, re.sub("^(--?)", r"\1no-", option.word))
    ]
    if len(pair) == 2:
        option.word, option.flag = pair[0], tuple(pair)
        states = {pair[0].lstrip("-"): True, pair[1].lstrip("-"): False}
        is_on = states.get(option.default or "", parse_switch(option.default or ""))
        option.default = None if is_on is None else "on" if is_on else "off"
    elif (
        is_python
        and not re.search(r"(?i)\band exit\b", option.help)
        and option.word not in ("--help", "--version")
    ):
        option.flag, option.default = (option.word,), "off"


def _read_values(option: Option, values: str, said: str) -> None:
    last = re.search(r"\[([^\s\]]+)\]$", said)
    if option.default is None and option.joint == "=":  # cadical ends with it, and gcc has only it
        option.default = (
            last[1]
            if last and last[1] != "default"
            else said
            if re.fullmatch(r"[\w.-]+", said)
            else None
        )
        option.help = "" if option.default == said else said
    if values in ("bool", "BOOLEAN"):
        option.default = option.default and option.default.lower()
        option.choices = ("false", "true")
    elif match := re.fullmatch(rf"({_NUMBER})\.\.({_NUMBER})|<({_NUMBER}), ?({_NUMBER})>", values):
        low, high = (_end(text) for text in match.groups() if text)
        option.ends = (low, high)
        option.is_whole = not re.search(r"\d\.\d", values + (option.default or ""))
    elif match := re.fullmatch(r"\{([^{}\s]+)\}|\[([^\[\]\s]+\|[^\[\]\s]+)\]", values):
        option.choices = tuple(match[1].split(",") if match[1] else match[2].split("|"))
    elif values in ("INTEGER RANGE", "FLOAT RANGE") and (
        match := _CLICK_RANGE.search(re.sub(r"(?<=[<>=x]) | (?=[<>=])", "", said))
    ):
        low_text, left, right, high_text = match.groups()
        if right.startswith(">"):
            low_text, left, right, high_text = high_text, right, "<=", "inf"
        option.ends, option.is_whole = (_end(low_text or "-inf"), _end(high_text)), values[0] == "I"
        option.open_ends = (left in ("<", ">"), right == "<")
    if said.startswith("[available in"):  # gcc's, for another language
        option.choices, option.ends = (), None


def _stated_default(text: str) -> str | None:
    found = _DEFAULT.search(text)
    return found[1].strip("'\"") if found and found[1] != "None" else None


def _end(text: str) -> float:
    if text.endswith("inf"):
        return -math.inf if text.startswith("-") else math.inf
    return _WHOLE_LIMITS.get(text) or parse_number(text) or 0.0
