"""Splitting a help text into options, each with its spelling. values.py reads the rest."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from snakesweep.settings.drafts.families import joined_families
from snakesweep.settings.drafts.option import Option
from snakesweep.settings.drafts.values import read_values

_ESCAPES = re.compile(r"\x1b\[[0-9;]*[A-Za-z]|.\x08")
_FRAME = re.compile(r"[─-╿]")
_SPELLING = re.compile(
    r"(--?(?:\[no-?\])?[A-Za-z0-9#?][\w.+-]*)(\S*?)"
    r"(,(?=\s|$)|[,/|](?=--?[A-Za-z\[])|:?(?=\s|$))"
)
_OPTIONAL_NO = re.compile(r"\[(no-?)\]")
_BETWEEN_SPELLINGS = re.compile(r"\s*(?:[,|/\[\]]|or\b)?\s*")
#: What can only be the name of a value; and what is one if it stands right after an option.
_TYPE = r"(?:INTEGER|FLOAT|TEXT|PATH|BOOLEAN|FILENAME)(?: RANGE)?"
_PLACEHOLDER = re.compile(
    rf"\s+(= *<\w+>|<[^>]*>\S*?|{_TYPE}|\[[\w.-]+(?:\|[\w.-]+)+\]|\{{[^{{}}\s]+\}})"
    r"(?=:?(?:[\s,]|$))"
    r"| (\[[\w-]+\]|[A-Z#][A-Zx0-9_.:=|-]*(?:\[\S+\])?|arg|n|[\w.-]+(?:[|=][\w.-]+)+"
    r"|[\w.:-]+(?=,|  |$))(?=[\s,]|$)"
)
_LEVELS = re.compile(r"-(\d+) *(?:\.\.\.?|…|to|-) *-(\d+)(?: *\([^)]*\))?|-#(?=[\s,]|$)")
#: An option's line is indented by no more than this, or than the last option's and this much.
_DEEPEST, _DEEPER = 16, 4


class _Entry(NamedTuple):
    #: The option's own line, and the more deeply indented ones that follow it.
    lines: list[str]
    section: str


def read_help(text: str) -> list[Option]:
    """Each option once. Of two entries for one word, the first that gives values is kept."""
    text = _FRAME.sub(" ", _ESCAPES.sub("", text))
    found: dict[str, Option] = {}
    for option in joined_families([_read(entry) for entry in _entries(text)]):
        if option.word not in found or _has_values(option) > _has_values(found[option.word]):
            found[option.word] = option
    _add_listed_arguments(found, text)
    return list(found.values())


def _has_values(option: Option) -> bool:
    return bool(option.flag or option.choices or option.range or option.default)


def _entries(text: str) -> Iterator[_Entry]:
    entry, indent, section = None, 0, ""
    long_column = -1  # where long spellings stand, after a column of short ones
    for line in text.expandtabs().splitlines():
        depth, content = len(line) - len(line.lstrip()), line.strip()
        if not content:
            continue
        is_inside = entry is not None and depth > indent
        may_start = depth <= indent + _DEEPER if is_inside else depth <= _DEEPEST
        may_start |= depth == long_column and content.startswith("--")
        if may_start and _SPELLING.match(content):
            if entry:
                yield entry
            entry, indent = _Entry([content], section), depth
            if after_short := re.match(r"\s*-\w[^,]{0,16},\s*(?=--)", line):
                long_column = after_short.end()
        elif entry and is_inside:
            entry.lines.append(content)
        else:
            if entry:
                yield entry
            entry = None
            section = content if content.endswith(":") else section
    if entry:
        yield entry


def _read(entry: _Entry) -> Option:
    first, *others = entry.lines
    if levels := _LEVELS.match(first):
        ends = f"{levels[1]}..{levels[2]}" if levels[1] else "#"
        option = Option("-#", style="-{value}", placeholder=ends, name="level", is_whole=True)
        said = first[levels.end() :]
    else:
        spellings, placeholder, said = _usage(first)
        option = _spelt(spellings, placeholder, is_pair=" / " in first[: len(first) - len(said)])
    lines = [line for line in (said.strip(), *others) if line]
    option.help, option.section = " ".join(" ".join(lines).split()), entry.section
    read_values(option, lines)
    _read_listed_forms(option, others)
    return option


def _read_listed_forms(option: Option, lines: list[str]) -> None:
    """From lines such as `-s0: no scaling` and `-s1: geometric (default)`."""
    found = (re.fullmatch(rf"{re.escape(option.word)}(\d+):(.*)", line) for line in lines)
    forms = {form[1]: form[2] for form in found if form}
    if len(forms) > 1:
        option.choices, option.style, option.flag = tuple(forms), f"{option.word}{{value}}", ()
        option.default = next((one for one, said in forms.items() if "(default" in said), None)
        option.left_out = ""


def _usage(line: str) -> tuple[dict[str, str], str, str]:
    """The spellings, each with what is attached to it; any separate placeholder; and the rest."""
    spellings, placeholder, place = dict[str, str](), "", 0
    while spelling := _SPELLING.match(line, place):
        spellings[spelling[1]], place = spelling[2], spelling.end()
        if line.startswith(" ]", place):  # Boost's `-t [ --threads ] arg`
            place += 2
        if (
            not spelling[2]
            and spelling[3] in ("", ":")
            and (value := _PLACEHOLDER.match(line, place))
        ):
            placeholder, place = value[1] or value[2], value.end()
        between = _BETWEEN_SPELLINGS.match(line, place)
        is_range = bool(placeholder and between and "[" in between[0])
        if between and not is_range and _SPELLING.match(line, between.end()):
            place = between.end()
    return spellings, placeholder, line[place:].lstrip(" ,:").removeprefix("- ")


def _spelt(spellings: dict[str, str], placeholder: str, is_pair: bool) -> Option:
    """By its longest spelling."""
    negated = [w for w in spellings if "-no-" in w and w.replace("-no-", "-", 1) in spellings]
    word = max((w for w in spellings if w not in negated), key=len)
    attached = spellings[word]
    if word == "--param" and attached.count("=") > 1:  # gcc's --param=NAME=VALUES
        _, name, values = attached.split("=", 2)
        return Option(f"{word}={name}", "", f"{word}={name}={{value}}", values, name=name)
    if short := re.fullmatch(r"(-[A-Za-z])([#N])", word + attached):  # as in -T#
        return Option(short[1], "", f"{short[1]}{{value}}", "#")
    if placeholder.startswith("="):
        attached = placeholder.replace(" ", "")
    if value := re.fullmatch(r"\[([=:]?)(.*)\]|([=:]?)(.*)", attached) if attached else None:
        joint, name = value[1] or value[3] or "", value[2] or value[4] or ""
        option = Option(word, "", f"{word}{joint}{{value}}", name)
        if value[2] is not None:  # without its value it is a switch, and the default is for that
            option = Option(word, placeholder=name, flag=(word,))
        return option
    if placeholder or any(spellings.values()):
        word = _OPTIONAL_NO.sub("", word)
        name = placeholder or next(filter(None, spellings.values())).lstrip("=")
        return Option(word, "", f"{word} {{value}}", name)
    return _switch(word, [*spellings], negated, is_pair)


def _switch(word: str, words: list[str], negated: list[str], is_pair: bool) -> Option:
    if optional := _OPTIONAL_NO.search(word):
        on = word.replace(optional[0], "")
        return Option(on, flag=(on, word.replace(optional[0], optional[1])))
    if negated:
        on = negated[0].replace("-no-", "-", 1)
        return Option(on, flag=(on, negated[0]))
    long = [one for one in words if one.startswith("--")]
    if is_pair and len(long) == 2:
        return Option(long[0], flag=tuple(long))
    return Option(word, flag=(word,))


def _add_listed_arguments(options: dict[str, Option], text: str) -> None:
    """Choices that stand apart, under a line such as `Known ABIs for -mabi=:`."""
    for heading, listed in re.findall(r"(?m)^ *((?:Known|Valid) .*:)\n((?: {4,}\S.*\n?)+)", text):
        for word in re.findall(r"(-[\w-]+)=", heading):
            if word in options and not options[word].choices:
                options[word].choices = tuple(listed.split())
