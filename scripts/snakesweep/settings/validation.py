"""Reading each setting's text as its declared type, and refusing what does not fit."""

import re
from collections.abc import Mapping
from typing import Any

import msgspec

from snakesweep.errors import SweepError, suggestion
from snakesweep.settings.declaration import NAMES, SETTINGS, Setting
from snakesweep.settings.forms import Form
from snakesweep.settings.typed_text import check_size

_UNSET = ("", "~", "null", "none")
#: The settings that name configs by their values.
_CONFIGS = ("baseline", "start")


def canonical_key(key: object) -> str:
    """The name under which a round stores the setting that was typed as `key`."""
    return NAMES.get(_spelt(key), _spelt(key))


def _spelt(key: object) -> str:
    return str(key).strip().lower().replace("-", "_")


def validate(config: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that were given, under their canonical names and in their proper types."""
    check_size(config)
    config = _with_switches_spelt(config)
    spellings: dict[str, str] = {}
    texts: dict[str, Any] = {}
    for typed_key, value in config.items():
        key, spelling = canonical_key(typed_key), _spelt(typed_key)
        if key not in SETTINGS:
            raise SweepError(f"unknown setting '{typed_key}'. {suggestion(key, NAMES)}")
        if key in texts and spellings[key] == spelling:
            raise SweepError(f"the setting '{key}' is given twice, in two spellings. Keep one.")
        texts.pop(key, None)  # of a setting's two names, the command line's comes last and wins
        spellings[key] = spelling
        if not is_unset(key, value):
            texts[key] = as_text(key, value)
    return {key: _checked(spellings[key], text, SETTINGS[key]) for key, text in texts.items()}


def _checked(name: str, text: Any, declared: Setting) -> Any:
    """The value that `text` spells. Raises SweepError if the setting does not take it."""
    value = _read(text, declared.form)
    fault = _fault(value, declared)
    if fault is None:
        return value
    value = text if declared.form.quotes_text else _part_at_fault(value, fault, declared)
    if declared.choices:
        remedy = suggestion(str(value), declared.choices)
    else:
        remedy = f"It takes {declared.form.takes}."
    raise SweepError(f"the setting '{name}' cannot be {value!r:.80}. {remedy}")


def _part_at_fault(value: Any, fault: str, declared: Setting) -> Any:
    """The item, key or entry that the library's message `fault` points to; else all of `value`."""
    if item := re.search(r"at `\$\[(\d+)\]`", fault):
        return value[int(item[1])]
    if place := re.search(r"at `(key|\$\[\.\.\.\])`", fault):
        key = next(key for key in value if _fault({key: value[key]}, declared))
        return key if place[1] == "key" else value[key]
    return value


def _fault(value: Any, declared: Setting) -> str | None:
    """The library's message if `value` is not of the setting's type."""
    try:
        msgspec.convert(value, declared.type)
    except (msgspec.ValidationError, UnicodeError) as error:
        return str(error)
    return None


def _read(text: Any, form: Form) -> Any:
    if form.joins_pairs:
        items = [_joined(item) for item in (text if isinstance(text, list) else [text])]
        text = items[0] if len(items) == 1 else items
    if form.is_list and isinstance(text, str):
        text = text.split(form.separator) if form.separator else [text]
    if form.is_list and isinstance(text, list):
        return [form.read(item) if isinstance(item, str) else item for item in text]
    return form.read(text) if isinstance(text, str) else text


def _joined(item: Any) -> Any:
    """`{"min": "size"}` as `min:size`; anything else as it is."""
    if isinstance(item, dict) and len(item) == 1:
        ((key, value),) = item.items()
        if isinstance(value, str):
            return f"{key}:{value}"
    return item


def as_text_settings(config: Mapping[str, Any]) -> dict[str, Any]:
    """Settings from Python, checked, and with each value as text, so that JSON can hold them."""
    check_size(config)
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
