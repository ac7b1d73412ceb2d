"""`{env:NAME}` between the settings and the launch, when its value must be written nowhere.

A filled template holds a mark in its place, and only the runner fills that. Marks are made of
Unicode's noncharacters, so no parameter's value or table's cell is taken for one.
"""

import os
import re
import shlex
from collections.abc import Callable, Collection, Iterable
from typing import Any, TypeVar, cast

_MARK = re.compile("\ufdd0([^\ufdd1]*)\ufdd1")
#: A word of a script, which is quoted once its value is known.
_TO_QUOTE = re.compile("\ufdd2([^\ufdd3]*)\ufdd3")
#: A shorter value, such as `1`, would be found in text that has nothing to do with it.
_SHORTEST_SOUGHT = 4

Nested = TypeVar("Nested")


def mark(name: str) -> str:
    return f"\ufdd0{name}\ufdd1"


def names_in(value: object) -> set[str]:
    """The variables that are marked in a text, or anywhere in a list or mapping."""
    if isinstance(value, str):
        return set(_MARK.findall(value))
    if isinstance(value, dict):
        value = [*value, *value.values()]
    return set().union(*map(names_in, value)) if isinstance(value, list | tuple) else set()


def filled(value: Nested) -> Nested:
    """A copy with each variable's value in place of its mark."""

    def fill(text: str) -> str:
        text = _MARK.sub(lambda found: os.environ.get(found[1], ""), text)
        return _TO_QUOTE.sub(lambda found: shlex.quote(found[1]), text)

    return _each_text(value, fill)


def shown(value: Nested) -> Nested:
    """A copy with `$NAME` for each variable's mark, or `${NAME}` where a letter follows."""

    def show(found: re.Match[str]) -> str:
        runs_on = re.match(r"\w", found.string[found.end() : found.end() + 1])
        return f"${{{found[1]}}}" if runs_on else f"${found[1]}"

    return _each_text(value, lambda text: _MARK.sub(show, _quoted_now(text)))


def marked(value: Nested, names: Iterable[str]) -> Nested:
    """A copy with a mark wherever the value of one of these variables stands."""
    by_value = {os.environ.get(name, ""): name for name in sorted(names)}
    sought = [text for text in by_value if len(text) >= _SHORTEST_SOUGHT]
    if not sought:
        return value
    pattern = re.compile("|".join(map(re.escape, sorted(sought, key=len, reverse=True))))
    return _each_text(value, lambda text: pattern.sub(lambda at: mark(by_value[at[0]]), text))


def masked(value: Nested, names: Iterable[str]) -> Nested:
    """A copy with `$NAME` wherever the value of one of these variables stands."""
    return shown(marked(value, names))


def masked_excerpt(text: str, names: Collection[str]) -> str:
    """Like `masked`, for a text that may have been cut off in the middle of a value."""
    text = masked(text, names)
    for name in sorted(names):
        value = os.environ.get(name, "")
        for length in range(min(len(value), len(text)), 2 * _SHORTEST_SOUGHT, -1):
            if text.endswith(value[:length]):
                return f"{text[:-length]}${name}"
    return text


def joined(folder: os.PathLike[str], path: str) -> str:
    """`os.path.join`, for a path that a variable may make absolute."""
    return path if os.path.isabs(filled(path)) else os.path.join(folder, path)


def quoted(word: str) -> str:
    """The word for a shell, which then fills its variables."""
    parts = _MARK.split(_quoted_now(word))
    texts = [shlex.quote(text) if text else "" for text in parts[::2]]
    references = [f'"${name}"' for name in parts[1::2]]
    return "".join(a + b for a, b in zip(texts, [*references, ""], strict=True)) or "''"


def shell_line(words: Iterable[str]) -> str:
    return " ".join(map(quoted, words))


def script_text(words: Iterable[str]) -> str:
    """The words as a part of a longer one: once it is filled, each is quoted for a shell."""
    return " ".join(
        f"\ufdd2{word}\ufdd3" if names_in(word) else shlex.quote(word) for word in words
    )


def as_launched(record: dict[str, Any]) -> dict[str, Any]:
    """A snapshot's or a winner's record, with marks where it shows `$NAME` for a variable."""
    return {**record, **record.get("marked", {})}


def as_stored(record: dict[str, Any]) -> dict[str, Any]:
    """The reverse of `as_launched`. Under `marked`, a variable differs from a typed `$NAME`."""
    with_marks = {key: value for key, value in record.items() if names_in(value)}
    return {**record, **shown(with_marks), "marked": with_marks} if with_marks else record


def _quoted_now(text: str) -> str:
    return _TO_QUOTE.sub(lambda found: shlex.quote(found[1]), text)


def _each_text(value: Nested, change: Callable[[str], str]) -> Nested:
    if isinstance(value, dict):
        pairs = ((change(key), _each_text(inner, change)) for key, inner in value.items())
        return cast(Nested, dict(pairs))
    if isinstance(value, list):
        return cast(Nested, [_each_text(inner, change) for inner in value])
    return cast(Nested, change(value)) if isinstance(value, str) else value
