"""Which options are no tuning, going by their names and their help."""

import re
from typing import NamedTuple

from snakesweep.settings.drafts.option import Option

_NEVER = "(?!)"


class _Kind(NamedTuple):
    reason: str
    #: A word anywhere in its name, and one with which its name begins.
    name: str = _NEVER
    first_word: str = _NEVER
    #: What its help holds, how the help of a switch begins, and what its heading holds.
    help: str = _NEVER
    switch: str = _NEVER
    section: str = _NEVER


_KINDS = [
    _Kind(
        "it prints help",
        first_word=r"\w*help|version|usage|license|manual|info|copyright",
        help=r"\band exits?\b|\bthis (help|message)\b",
    ),
    _Kind(
        "it names a file",
        name=r"(?!profile)\w*file\w*|dir|directory|folder|stdout|stdin",
        first_word=r"path|output|input|suffix",
        help=r"\b(to|from|in|into) (an? |the |this )?(\w+ )?(file|directory)(name)?\b|\bfile ?name",
        switch=r"read|write|save|load",
    ),
    _Kind(
        "it sets logging",
        name=r"verb\w*|\w*quiet|silent|log ?level|logging|debug\w*|trace|tracing|\w*print\w*"
        r"|dump\w*|stats|statistics|progress|colou?rs?|\w*warn\w*|report\w*|display|show",
        first_word=r"logs?|pp",
        help=r"^(do not |don't )?(print|display|show|report|log|dump)s?\b|\bverbos|\bmessages\b",
        section=r"print|logging|debug",
    ),
    _Kind("it is deprecated", help=r"^\W*(deprecated|obsolete)\b|\((deprecated|obsolete)\)"),
    _Kind("it stands for another option", switch=r"alias for|same as|equivalent to|synonym"),
    _Kind("it is a seed", name=r"\w*seed\w*", help=r"\b(random|initial|prng|rng) seed\b|^seed\b"),
    _Kind(
        "it is a resource limit",
        name=r"\w*time ?outs?|(mem|cpu|tm|time|memory) ?lim\w*|rlimit|memory max",
        first_word=r"max ?(time|mem|memory|confl\w*)|seconds",
        help=r"\b(time|memory|cpu|resource)( usage)? limit\b"
        r"|^limit (on )?(cpu|memory|solution time)|^stop (\w+ )?after\b",
    ),
    _Kind(
        "it changes what the program does",
        first_word=r"(decompress|uncompress|decode|test|list|dry run|force|keep|rm|format|recursive"
        r"|interactive|password|user|host|port|url)$|train\w*|bench\w*",
        help=r"\b(delet|remov|overwrit|preserv)\w* .*\b(files?|input|source|output)\b",
        switch=r"(force |perform )?(compression$|decompress\w*)"
        r"|test|list|benchmark|operate recursively",
        section=r"benchmark|dictionary builder|decompression|operation mode:|input format",
    ),
]
_FILE = re.compile(r"(?i)file|path|dir|url|^(in|out)put$")
_DESTRUCTIVE = re.compile(r"(?i)\b(delet|remov|overwrit|eras|unlink|truncat|wip(e|ing))")


def why_no_tuning(option: Option) -> str:
    """Empty if it may be a tuning option."""
    if option.is_chosen:
        return ""
    if _FILE.search(option.placeholder) and not (option.choices or option.range):
        return "it names a file"
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|[-_.=]+", " ", option.word)
    name, said = name.strip().lower(), option.help.lower()
    is_switch = len(option.flag) == 1 or option.style == "{value}"
    for kind in _KINDS:
        signs = (
            re.search(rf"\b({kind.name})\b|^({kind.first_word})\b", name),
            re.search(kind.help, said),
            is_switch and re.match(rf"({kind.switch})\b", said),
            re.search(kind.section, option.section.lower()),
        )
        if any(signs):
            return kind.reason
    return "it may destroy data" if is_switch and may_destroy(option) else ""


def may_destroy(option: Option) -> bool:
    return bool(_DESTRUCTIVE.search(f"{option.word} {option.help}"))
