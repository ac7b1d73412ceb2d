"""An option's default, range and choices, wherever in its entry they stand."""

import math
import re
from collections.abc import Iterator

from snakesweep.model.numbers import parse_number, parse_switch
from snakesweep.settings.drafts.option import Option, Range

_NUMBER = r"[-+]?(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?|-?inf\b|imax|imin"
_N = f"({_NUMBER})"
_END = r"(?![\w%]|\.\d)"
_WORD = r"[\w.+-]*[\w+]"
_VALUE = rf"[`'\"]?(?!(?:is|to|for|value|of|the|with|if|when)\b)([-+]?{_WORD})"
_LIMITS = {"imax": 2.0**31 - 1, "imin": -(2.0**31), "inf": math.inf, "-inf": -math.inf}

#: The surest first.
_DEFAULTS = [
    rf"^\(=({_WORD})\)",
    rf"{_VALUE}['\"]?(?: *= *\w+)? *[(\[]default[)\]]",
    rf"\b({_NUMBER}) ?= ?default\b",
    rf"\b(?:defaults?|def|current)\b(?: value| setting| level)?(?: is| to)?\s*[:=]?\s*{_VALUE}",
    rf"\([^()]*; *({_WORD})\)",
    rf"\[['\"]?([-+]?{_WORD})['\"]?\]",
    rf" \({_N}\)$",
]
_RANGES = [
    rf"(?<![\w.]){_N}(?:=[a-z]+)? *(?:\.\.\.?|…) *{_N}{_END}",
    rf"\bbetween {_N} and {_N}{_END}",
    rf"(?:[(\[<]|\(\d, |\brange(?: of values)?(?: is)?:? |\bfrom |^)"
    rf"{_N} *(?:-|to|,(?= *\S+[>\]])) *{_N}{_END}",
    rf"[(\[]{_N} *[:=] *[a-z ]+(?:\.\.\.?|,) *{_N} *[:=] *[a-z ]+[)\]]",
    rf"(?<![\w.]){_N} *<= *\w+ *<= *{_N}",
    rf"(?<![\w.]){_N}=[a-z]+, \d+=default, {_N}=[a-z]",
]
_INTERVAL = re.compile(rf"([(\[]) *{_N} *\.\. *{_N} *([)\]])")
_COMPARISON = re.compile(rf"(?:{_N}(<=?))?\bx(<=?|>=?){_N}")
_LISTS = [
    r"\{([\w.+-]+(?:(?:, ?|\|)[\w.+-]+)+)\}",
    r"(?:^|[(\[< ])([\w.+-]+(?: ?\| ?[\w.+-]+)+)(?:$|[)\]>.,; ])",
    r"\(([\w.]+(?:, [\w.]+)+)(?:; \w+|, default: [\w.]+)\)",
    r"(?i)(?:one of|(?:values|options|choices)(?: for \S+)? are|choices"
    r"|(?:valid|possible|allowed) values):? ([^.;\]]+)",
]
#: A value of several fields, such as `<n>[,<mode>]` or `<min> <max>`; and choices for the first.
_FIELDS = re.compile(r"[>}]\[?,[<{]|[A-Z]\[,[A-Z]|^<\w+> [^:=]")
_FIRST_FIELD = re.compile(r"<\w+>: (\{[^{}]*\})\[,")
#: Such words show that what is spelt like a switch is none.
_TAKES_A_VALUE = re.compile(
    r'(?i)^(?:specify|choose|(?:name|number|\w+ number) (?:of|for))\b|^"\w+=|\bn =|\bwhere n\b'
)
_WHOLE = re.compile(r"(?i)\bu?int(?:eger|\d*)\b")
_FRACTIONAL = re.compile(r"(?i)\b(?:float|double|real)\b")


def read_values(option: Option, lines: list[str]) -> None:
    """`lines` are those of its description."""
    if option.flag:
        _read_state(option)
        return
    said, placeholder = _with_plain_numbers(option.help), option.placeholder
    if _FIELDS.search(placeholder) or _FIELDS.search(said):
        option.choices = _choices(first[1]) if (first := _FIRST_FIELD.search(said)) else ()
        option.left_out = "" if option.choices else "its value has several parts"
        return
    option.choices = _choices(placeholder) or _bullets(lines) or _choices(said) or _quoted(said)
    stated = [*_defaults(said)]
    if option.style.endswith("={value}") and re.fullmatch(rf"-?{_WORD}", said):  # all that gcc says
        stated, option.help = [said], ""
    if placeholder.strip("<>").lower() in ("bool", "boolean"):
        option.choices = ("false", "true")
    if not option.choices:
        option.choices = _numbered(said, stated) or _with_default(said, stated)
    known = {choice.lower(): choice for choice in option.choices}
    option.default = next((known[one.lower()] for one in stated if one.lower() in known), None)
    numbers = [one for one in stated if parse_number(one) is not None]
    option.range = _range(placeholder, None) or _range(said, numbers[0] if numbers else None)
    is_number = bool(numbers or option.range) and not option.default
    are_samples_of_range = option.range and all(one.isdecimal() for one in option.choices)
    if option.choices and not is_number and not are_samples_of_range:
        option.range = None
        return
    option.choices, option.default = (), next(iter(numbers or stated), None)
    kind = f"{placeholder} {option.section}"
    if option.is_whole is None and (_WHOLE.search(kind) or _FRACTIONAL.search(kind)):
        option.is_whole = not _FRACTIONAL.search(kind)
    if said.startswith("[available in"):  # gcc's, for another language
        option.left_out = "it is not available here"


def _with_plain_numbers(said: str) -> str:
    """With 65536 for `2^16`, and for a default of `65,536`; and `[8MiB]` for `[8 MiB]`."""
    said = re.sub(r"(?<=\d) (?=[KMG]iB\])", "", said)
    said = re.sub(r"\b2(?:\^|\*\*)(\d\d?)\b", lambda power: str(2 ** int(power[1])), said)
    grouped = r"(?i)\bdefault\W+\d{1,3}(?:,\d{3})+\b"
    return re.sub(grouped, lambda found: re.sub(r"(?<=\d),", "", found[0]), said)


def _read_state(option: Option) -> None:
    """Whether a switch is on by default."""
    said, word = option.help, option.word
    if (state := re.fullmatch(r"\[(enabled|disabled)\]", said)) and word[:2] in ("-f", "-m"):
        other = word[:2] + (word[5:] if word[2:].startswith("no-") else f"no-{word[2:]}")
        option.flag, option.help = (word, other), ""
        option.default = "on" if state[1] == "enabled" else "off"
    elif said.startswith("[available in") or said == "[ignored]":
        option.left_out = "it is not available here"
    elif len(option.flag) == 2:
        states = {option.flag[0].lstrip("-"): True, option.flag[1].lstrip("-"): False}
        states |= {"enabled": True, "disabled": False}
        found = (states.get(text.lower(), parse_switch(text)) for text in _defaults(said))
        if (is_on := next((one for one in found if one is not None), None)) is not None:
            option.default = "on" if is_on else "off"
    elif said.endswith("(default true)") and not word.startswith("--"):  # as Go's flags are
        option.flag, option.default = (word, f"{word}=false"), "on"
    elif not said:
        option.left_out = "the help says nothing of it"
    elif re.fullmatch(r"[A-Z]{2,}S", option.placeholder) or _TAKES_A_VALUE.search(said):
        option.left_out = "its values are not given"
    else:
        is_marked = re.search(r"(?i)[(\[;] ?default(?:[)\]]|; )", said)
        option.default = "on" if is_marked and not option.placeholder else "off"


def _defaults(said: str) -> Iterator[str]:
    for pattern in _DEFAULTS:
        for found in re.finditer(pattern, said, re.IGNORECASE):
            if found[1].lower() != "default":
                yield found[1]


def _range(text: str, default: str | None) -> Range | None:
    """One that does not hold the default speaks of something else."""
    number = parse_number(default or "")
    fitting = (
        one
        for one in _ranges(text)
        if one.low < one.high and (number is None or one.low <= number <= one.high or number <= 0)
    )
    return next(fitting, None)


def _ranges(text: str) -> Iterator[Range]:
    if found := _INTERVAL.search(text):
        yield Range(_end(found[2]), _end(found[3]), (found[1] == "(", found[4] == ")"))
    if found := _COMPARISON.search(re.sub(r"(?<=[<>=x]) (?=[\d<>=-])| (?=[<>]=?x)", "", text)):
        low, left, right, high = found.groups()
        if right.startswith(">"):
            yield Range(_end(high), math.inf, (right == ">", False))
        else:
            yield Range(_end(low or "-inf"), _end(high), (left == "<", right == "<"))
    for pattern in _RANGES:
        for low, high in re.findall(pattern, text, re.IGNORECASE):
            yield Range(_end(low), _end(high))


def _end(text: str) -> float:
    return _LIMITS.get(text) or parse_number(text) or 0.0


def _choices(text: str) -> tuple[str, ...]:
    for pattern in _LISTS:
        if found := re.search(pattern, text):
            listed = re.sub(r" \([^)]*\)|[()`'\"]|\b(?:and|or)\b", "", found[1])
            words = [word for word in re.split(r"[\s,|]+", listed) if word]
            is_type = _WHOLE.search(listed) or _FRACTIONAL.search(listed)
            if (
                len(words) > 1
                and not is_type
                and all(re.fullmatch(r"[.+-]*\w[\w.+-]*", word) for word in words)
            ):
                return tuple(dict.fromkeys(words))
    return ()


def _bullets(lines: list[str]) -> tuple[str, ...]:
    """From lines such as `- dia: diamond search`, `- 3-5: more` and `- flat, jvt`."""
    found: list[str] = []
    is_continued = False
    for line in lines:
        listed = re.match(
            r"(?:[-*] |(?=\w+ ?[:=] ))([\w.+-]+(?:, [\w.+-]+)*,?)(?: ?[:=]|$| \()", line
        )
        listed = listed or (re.fullmatch(r"((?:[\w.+-]+,? ?)+)", line) if is_continued else None)
        is_continued = bool(listed) and line.endswith(",")
        for word in listed[1].replace(",", " ").split() if listed else ():
            span = re.fullmatch(r"(\d{1,2})-(\d{1,2})", word)
            found += map(str, range(int(span[1]), int(span[2]) + 1)) if span else [word]
    return tuple(dict.fromkeys(found)) if len(found) > 1 else ()


def _quoted(said: str) -> tuple[str, ...]:
    words = dict.fromkeys(re.findall(r"(?<!\w)[`'\"](\w[\w.+-]*)['\"]", said))
    return tuple(words) if len(words) > 1 else ()


def _numbered(said: str, defaults: list[str]) -> tuple[str, ...]:
    """From `0 = off, 1 = on`, if the default is one of those."""
    numbers = sorted({int(text) for text in re.findall(r"(?<![\w.-])(\d) ?[=:] ?[A-Za-z]", said)})
    texts = tuple(map(str, numbers))
    is_unbroken = len(numbers) > 1 and numbers[-1] - numbers[0] == len(numbers) - 1
    return texts if is_unbroken and set(texts) & set(defaults) else ()


def _with_default(said: str, defaults: list[str]) -> tuple[str, ...]:
    """From `: static, luby or ema`, if the default is one of those."""
    for listed in re.findall(r": ([a-z]\w*(?:(?:,| or|, or) [a-z]\w*)+) *(?:[.(]|$)", said):
        if set(words := re.split(r",? or |, ", listed)) & set(defaults):
            return tuple(words)
    return ()
