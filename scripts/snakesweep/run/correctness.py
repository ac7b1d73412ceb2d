"""The one rule by which every measure reads a program's word on its own answer."""

import re

from snakesweep.model.numbers import parse_number

_TRUE = re.compile(
    r"1|\.?true|t|yes|y|ok|pass|passed|correct|valid|verified|success|successful|succeeded",
    re.IGNORECASE,
)
_FALSE = re.compile(
    r"0|\.?false|f|no|n|fail|failed|failure|incorrect|wrong|invalid|unsuccessful|error",
    re.IGNORECASE,
)


def truth(text: str) -> bool | None:
    """None if `text` says neither true nor false."""
    number = parse_number(text)
    if number is not None:
        return bool(number) if number in (0, 1) else None
    word = text.strip().rstrip("!.,;:").strip("\"'")
    if _TRUE.fullmatch(word):
        return True
    return False if _FALSE.fullmatch(word) else None


def verdict_in(match: re.Match[str]) -> str:
    """The word to judge in a match of a `correct` pattern.

    A pattern with no group, or whose group spells out one text, leaves nothing open: that it
    matched is the verdict. A choice such as `(good|bad)` does not say which side is success.
    """
    if not match.re.groups:
        return "true"
    word = next((text for text in match.groups() if text is not None), match[0])
    if match[1] and truth(word) is None and _spelt_out(word, match.re.pattern):
        return "true"
    return word


def complaint(text: str, from_pattern: bool) -> str:
    """What to tell the user about a word that is neither true nor false."""
    remedy = (
        "give 'correct' a pattern with no group, or only (?:...), that matches success alone"
        if from_pattern
        else "have the program report 1 or 0"
    )
    return f"correct={text[:80]!r} is neither true nor false, so it counts as wrong; {remedy}"


def _spelt_out(word: str, pattern: str) -> bool:
    """Whether `pattern` has a group that holds just `word`, white space and letter case aside."""
    plain = re.sub(r"\\s[+*]?|\s[+*]?", "", pattern)
    plain = re.sub(r"(?i)\[(\w)\1\]", r"\1", plain)
    plain = re.sub(r"\(\?P<\w+>", "(", plain)
    plain = re.sub(r"\\b|\\(\W)", r"\1", plain)
    return f"({''.join(word.split())})".casefold() in plain.casefold()
