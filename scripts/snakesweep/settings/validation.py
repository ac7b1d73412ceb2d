"""Converting typed text to the schema's types, and checking it against the schema."""

import contextlib
import math
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import humanfriendly
import jsonschema
import yaml

import snakesweep
from snakesweep.errors import SweepError, suggestion
from snakesweep.model.numbers import parse_number, parse_switch
from snakesweep.settings import extent

_UNSET = ("", "~", "null", "none")
#: The settings that name configs by their values.
_CONFIGS = ("baseline", "start")
_CLOCK = re.compile(r"(?:(\d+)-)?(\d+):([0-5]\d):([0-5]\d)")
_SPAN = re.compile(r"\d+(?:\.\d+)? *[a-z]+")


@cache
def schema() -> dict[str, Any]:
    path = Path(snakesweep.HOME, "workflow", "schemas", "config.schema.yaml")
    loaded: dict[str, Any] = yaml.safe_load(path.read_text(encoding="utf-8"))
    return loaded


def canonical_key(key: object) -> str:
    """Stored rounds have `deadline` under its other name."""
    key = _spelt(key)
    return "elapse" if key == "deadline" else key


def _spelt(key: object) -> str:
    return str(key).strip().lower().replace("-", "_")


def validate(config: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that were given, under their canonical names and in their proper types."""
    extent.check_values(config)
    config = _with_switches_spelt(config)
    rules = schema()["properties"]
    values: dict[str, Any] = {}
    names: dict[str, str] = {}
    for typed_key, value in config.items():
        key = canonical_key(typed_key)
        if names.get(key, _spelt(typed_key)) != _spelt(typed_key):  # the command line's comes last
            values.pop(key, None)
        names[key] = _spelt(typed_key)
        if key not in rules:
            raise SweepError(f"unknown setting '{typed_key}'. {suggestion(key, rules)}")
        if key in values:
            raise SweepError(f"the setting '{key}' is given twice, in two spellings. Keep one.")
        if not is_unset(key, value):
            values[key] = _convert(as_text(key, value), rules[key])
    as_given = {canonical_key(key): value for key, value in config.items()}
    for error in jsonschema.Draft202012Validator(schema()).iter_errors(values):
        key = str(error.path[0])
        typed = as_given[key] if rules[key].get("format") == "size" else error.instance
        if error.validator == "enum":
            remedy = suggestion(str(error.instance), error.validator_value)
        else:
            remedy = f"It takes {rules[key]['description']}."
        raise SweepError(f"the setting '{names[key]}' cannot be {typed!r:.80}. {remedy}")
    return values


def as_text_settings(config: Mapping[str, Any]) -> dict[str, Any]:
    """Settings from Python, checked, and with each value as text, so that JSON can hold them."""
    extent.check_values(config)
    spelt = {str(key): as_text("", value) for key, value in config.items()}
    validate(spelt)
    return spelt


def is_unset(key: str, value: Any) -> bool:
    if key == "args":  # empty means no arguments
        return False
    if not isinstance(value, str):
        return value is None
    word = value.strip().lower()
    return word in _UNSET and (key, word) != ("measure", "none")


def parse_duration(text: str) -> float | None:
    text = text.strip().lower()
    if clock := _CLOCK.fullmatch(text):
        days, hours, minutes, seconds = (int(part or 0) for part in clock.groups())
        return float(((days * 24 + hours) * 60 + minutes) * 60 + seconds)
    spans = _SPAN.findall(text)
    if spans and not _SPAN.sub("", text).strip():
        with contextlib.suppress(humanfriendly.InvalidTimespan):
            total = float(sum(map(humanfriendly.parse_timespan, spans)))
            return total if math.isfinite(total) else None
    return parse_number(text)


def _with_switches_spelt(config: Mapping[str, Any]) -> Mapping[str, Any]:
    """Python's True and False are welcome where no program sees them: `log`, a baseline's flag."""
    space = config.get("space")
    if not isinstance(space, Mapping):
        return config
    specs = {name: spec for name, spec in space.items() if isinstance(spec, Mapping)}
    logs = {n: {**s, "log": str(s["log"])} for n, s in specs.items() if type(s.get("log")) is bool}
    spelt = {**config, "space": {**space, **logs}}
    for name, spec in specs.items():
        if "flag" in spec and type(spec.get("default")) is bool:
            spelt["space"][name] = {**spelt["space"][name], "default": str(spec["default"])}

    def with_flags_spelt(given: Any) -> Any:
        if not isinstance(given, Mapping):
            return list(map(with_flags_spelt, given)) if isinstance(given, list) else given
        return {
            name: str(value) if isinstance(value, bool) and "flag" in specs.get(name, ()) else value
            for name, value in given.items()
        }

    return spelt | {key: with_flags_spelt(config[key]) for key in _CONFIGS if key in config}


def as_text(key: str, value: Any) -> Any:
    """Settings that came from Python rather than from a file, made to look typed."""
    if isinstance(value, Mapping):
        return {str(name): as_text(key, inner) for name, inner in value.items()}
    if hasattr(value, "tolist"):  # NumPy's and pandas's
        return as_text(key, value.tolist())
    if isinstance(value, list | tuple | range):
        return [as_text(key, inner) for inner in value]
    if isinstance(value, bool) and key in ("space", "env", *_CONFIGS):
        raise SweepError(
            f"a value in '{key}' was read as {value}, and its spelling is lost. "
            'Put it in quotes, as in "off".'
        )
    text = "" if value is None else str(value)
    if "\0" in text:
        raise SweepError(f"the setting '{key}' holds a NUL character. Remove it.")
    return text


def _is_pair(value: Any) -> bool:
    return (
        isinstance(value, dict) and len(value) == 1 and isinstance(next(iter(value.values())), str)
    )


def _convert(value: Any, rule: Mapping[str, Any]) -> Any:
    """What cannot be converted is left for the schema to refuse."""
    kind = rule.get("type")
    if rule.get("format") == "objectives":  # YAML reads `min: size`, with its space, as a mapping
        items = value if isinstance(value, list) else [value]
        items = [":".join(*one.items()) if _is_pair(one) else one for one in items]
        value = items if kind == "array" or len(items) != 1 else items[0]
    if kind == "array":
        if isinstance(value, str):
            value = value.split(",") if rule["items"].get("type") != "string" else [value]
        if isinstance(value, list):
            return [_convert(item, rule["items"]) for item in value]
    if not isinstance(value, str):
        return value
    word, switch = value.strip().lower(), parse_switch(value)
    if "enum" in rule:
        return re.sub("[_ ]", "-", word)
    if kind == "boolean":
        return value if switch is None else switch
    if isinstance(kind, list) and "boolean" in kind:  # a switch, a count or a share
        return int(word) if word.isdecimal() else word if switch is None else switch
    if rule.get("format") == "penalty":
        word = re.sub(r"^par *(\d+)$", r"\1x", word)
        return word if (number := parse_duration(word)) is None else number
    if rule.get("format") == "size":
        size = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) *([kmgt])(?:i?b)?", word)
        return int(float(size[1]) * 1024 ** (1 + "kmgt".index(size[2]))) if size else value
    if rule.get("format") == "duration":
        return word if (seconds := parse_duration(word)) is None else seconds
    if kind == "integer" and (number := parse_number(word)) is not None and number.is_integer():
        return int(word) if word.isdecimal() else int(number)
    return value
