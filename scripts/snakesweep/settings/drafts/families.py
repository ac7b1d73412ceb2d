"""Entries that are values of one option: `--steep` and `--nosteep`, or `--dfs` and `--bfs`."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import replace

from snakesweep.settings.drafts.option import Option, Range

#: A word that switches share says that they are alternatives, unless it is short or one of these.
_TOPIC = re.compile(r"\b(?!using|default|based|enable|disable)[a-z]{5,}\b")


def joined_families(options: list[Option]) -> list[Option]:
    joined = list(_joined_values(options))
    joined = _joined_levels(_joined_negations(joined))
    for option in list(joined):
        if _is_lone(option) and option.default == "on":
            joined = _joined_around(joined, joined.index(option))
    return joined


def _is_lone(option: Option) -> bool:
    return len(option.flag) == 1 and not option.left_out


def _joined_values(options: list[Option]) -> Iterator[Option]:
    """`--format=gzip` and `--format=xz`, each in an entry of its own."""
    for _, entries in itertools.groupby(options, key=lambda option: (option.word, option.style)):
        first, *others = family = list(entries)
        if others and all(re.fullmatch(r"[a-z0-9]+", one.placeholder) for one in family):
            usual = (one.placeholder for one in family if re.search(r"(?i)\bdefault\b", one.help))
            choices = tuple(one.placeholder for one in family)
            yield replace(first, choices=choices, default=next(usual, None))
        else:
            yield from family


def _joined_negations(options: list[Option]) -> list[Option]:
    lone = {option.word: option for option in options if _is_lone(option)}
    gone = set()
    for word, option in lone.items():
        negations = (re.sub("^(--?)", rf"\1{prefix}", word) for prefix in ("no-", "no"))
        if other := next((lone[one] for one in negations if one in lone), None):
            option.flag = (word, other.word)
            if option.default != "on":
                option.default = "off" if other.default == "on" else None
            gone.add(other.word)
    return [option for option in options if option.word not in gone]


def _joined_levels(options: list[Option]) -> list[Option]:
    """`-0 ... -2` and `-3 ... -12` are one range. `-#` is left out beside a named twin."""
    levels = [option for option in options if option.word == "-#" and option.range]
    if not levels:
        return options
    ends = [end for option in levels if option.range for end in option.range[:2]]
    first = levels[0]
    first.range = Range(min(ends), max(ends))
    topic = re.match(r"[A-Za-z ]*", first.help)
    for other in options:
        is_same_topic = topic and " " in topic[0].strip() and other.help.startswith(topic[0])
        if is_same_topic and other.word != "-#" and other.range:
            first.left_out = f"it is the same as {other.word}"
    return options


def _joined_around(options: list[Option], place: int) -> list[Option]:
    """A switch that is the default, with its neighbours on the same topic, as one choice."""
    usual = options[place]

    def reach(topic: str, step: int) -> int:
        end = place
        while 0 <= end + step < len(options) and is_alternative(options[end + step], topic):
            end += step
        return end

    def is_alternative(other: Option, topic: str) -> bool:
        is_near = _is_lone(other) and other.default == "off" and other.section == usual.section
        return is_near and topic in _TOPIC.findall(other.help.lower())

    spans = {one: (reach(one, -1), reach(one, 1)) for one in _TOPIC.findall(usual.help.lower())}
    topic = max(spans, key=lambda one: spans[one][1] - spans[one][0], default=None)
    if topic is None or spans[topic][0] == spans[topic][1]:
        usual.left_out = "it is on already"
        return options
    first, last = spans[topic]
    choices = tuple(option.word for option in options[first : last + 1])
    family = replace(
        usual, flag=(), choices=choices, default=usual.word, style="{value}", name=topic
    )
    return [*options[:first], family, *options[last + 1 :]]
