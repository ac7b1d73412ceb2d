"""Reading parameters out of hand-written command lines."""

import itertools
import re
import shlex
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from snakesweep.model.config import Config
from snakesweep.model.numbers import parse_number

#: A value, or True for a flag that is present.
Found = dict[str, str | bool]

_SETTING, _OPTION, _DASH_NUMBER, _PLAIN = range(4)
_NAME_AND_VALUE = re.compile(
    r"-{0,2}([A-Za-z_][\w.+:-]*)=(.*)"  # --name=value, -march=native, KEY=value
    r"|-(O)(s|z|g|fast)"
    r"|-([A-Za-z])([\d.].*)",  # -j4, -O3
    re.DOTALL,
)
_QUOTING = re.compile(r"""['"\\]""")


def split_args(args: str) -> list[str]:
    """Words as a POSIX shell would make them. ValueError for an unclosed quote."""
    if not _QUOTING.search(args):
        return args.split()
    lexer = shlex.shlex(args, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    lexer.whitespace += "\N{NO-BREAK SPACE}"  # what pasting from a page leaves between words
    return list(lexer)


def read_parameters(lines: Iterable[str]) -> list[Found]:
    """Each line's parameters. The lines are read together, as each explains the others."""
    table = [loose_words(line) for line in lines]
    flags, operands = _survey(table)
    return [_read(words, flags, operands) for words in table]


def parameter_columns(configs: Sequence[Config]) -> dict[str, list[Any]]:
    """Each parameter's value in each config; `omp`, `ranks`, `bin` and `target` if they vary."""
    parsed = iter(read_parameters(config.args for config in configs if config.params is None))
    found = [next(parsed) if config.params is None else config.params for config in configs]
    names = dict.fromkeys(itertools.chain.from_iterable(found))
    columns: dict[str, list[Any]] = {name: [row.get(name) for row in found] for name in names}
    for name in ("omp", "ranks", "bin", "target"):
        column = [str(getattr(config, name)) for config in configs]
        if len(set(column)) > 1 and columns.get(name) != column:
            if name in columns:
                columns[f"--{name}"] = columns.pop(name)
            columns[name] = column
    return columns


def script_words(script: str) -> list[str]:
    """The words of a shell script that may be paths, and its `>` signs."""
    return re.findall(r"""[^\s;&|()<>"'=]+|>>?""", script)


def loose_words(args: str) -> list[str]:
    """Like `split_args`, but a line with an unclosed quote has no words."""
    try:
        return split_args(args)
    except ValueError:
        return []


@lru_cache(maxsize=65_536)
def _classify(word: str) -> tuple[int, str, str]:
    if match := _NAME_AND_VALUE.fullmatch(word):
        name, value = (group for group in match.groups() if group is not None)
        return _SETTING, name, value
    if word.startswith("-") and parse_number(word) is not None:
        return _DASH_NUMBER, "level", word[1:]
    if word.startswith("-") and word.strip("-"):
        return _OPTION, word.lstrip("-"), ""
    return _PLAIN, "", word


def _survey(table: Sequence[Sequence[str]]) -> tuple[set[str], set[str]]:
    """Options that somewhere have no value, and words that somewhere follow no option."""
    neighbours: set[tuple[str, str]] = set()
    for words in table:
        neighbours.update(zip(["", *words], [*words, "--"], strict=True))
    flags, operands = set(), set()
    for before, word in neighbours:
        kind = _classify(word)[0]
        if _classify(before)[0] == _OPTION:
            if word == "--" or (word.startswith("-") and kind in (_SETTING, _OPTION)):
                flags.add(before)
        elif kind == _DASH_NUMBER or (kind == _PLAIN and parse_number(word) is None):
            operands.add(word)
    return flags, operands


def _read(words: Sequence[str], flags: set[str], operands: set[str]) -> Found:
    found: Found = {}
    position = index = 0
    value: str | bool
    while index < len(words):
        word = words[index]
        kind, name, value = _classify(word)
        index += 1
        if kind == _OPTION:
            value = True
            if index < len(words) and _is_value(words[index], word in flags, operands):
                value = words[index]
                index += 1
                inner = _classify(value)
                if inner[0] == _SETTING and words.count(word) > 1:  # -D A=1 -D B=2
                    _, name, value = inner
        elif kind == _PLAIN:
            position += 1
            name = f"arg{position}"
        if name in found:
            value = f"{found[name]} {value}" if value is not True else True
        found[name] = value
    return found


def _is_value(word: str, after_flag: bool, operands: set[str]) -> bool:
    kind = _classify(word)[0]
    if kind == _DASH_NUMBER:
        return not after_flag and word not in operands
    if kind == _PLAIN:
        return word not in operands
    return not word.startswith("-")
