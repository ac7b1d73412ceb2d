"""Settings from Python as text, and from a config's text back to the values that were given."""

import os
from collections.abc import Iterator, Mapping, Set
from typing import Any

import yaml

from snakesweep.errors import SweepError
from snakesweep.model.arguments import read_parameters
from snakesweep.model.config import Config, Value
from snakesweep.model.numbers import typed
from snakesweep.settings.python_values import Listed
from snakesweep.settings.validation import as_text, canonical_key


class GivenValues:
    def __init__(self) -> None:
        #: By the name of a parameter, or that of `fidelity`.
        self._choices: dict[str, Listed | dict[Value, Any]] = {}
        self._instances = Listed("", (), must_last=False, words=False)
        self._instance_texts: dict[str, Value] = {}
        #: The parameters whose values are floats, also where they are whole.
        self.floats: set[str] = set()

    def spell(self, given: Mapping[str, Any], must_last: bool) -> dict[str, Any]:
        """A study's settings as text, in which every listed value has a text of its own."""
        keys = {canonical_key(key): key for key in given}
        spelt = dict(given)
        for key in (keys[name] for name in ("space", "fidelity") if name in keys):
            if isinstance(given[key], Mapping):
                specs = given[key].items()
                spelt[key] = {n: self._spell_axis(str(n), spec, must_last) for n, spec in specs}
        for key in (keys[name] for name in ("baseline", "start") if name in keys):
            spelt[key] = self._spell_configs(given[key])
        sets = {keys[n]: given[keys[n]] for n in ("instances", "test_instances") if n in keys}
        spelt |= self._spell_instances(sets, must_last)
        return {str(key): as_text("", value) for key, value in spelt.items()}

    def note(self, given: Mapping[str, Any], *, from_yaml: bool) -> None:
        """Remember the choices of settings whose text is fixed, as a file's and a command's is."""
        space = next((v for key, v in given.items() if canonical_key(key) == "space"), None)
        if not isinstance(space, Mapping):
            return
        for name, spec in space.items():
            values = _items(spec.get("choice", ()) if isinstance(spec, Mapping) else spec)
            if from_yaml:
                values = list(filter(_was_quoted, values))
            self._choices[str(name)] = {_command_text(value): value for value in values}

    def params(self, config: Config) -> dict[str, Any]:
        """Inactive parameters are left out."""
        found = read_parameters([config.args])[0] if config.params is None else config.params
        return {
            name: self.value(name, text)
            for name, text in found.items()
            if text != () or self.has(name, ())
        }

    def has(self, name: str, text: Value) -> bool:
        return text in self._choices.get(name, ())

    def value(self, name: str, text: Value | bool) -> Any:
        if isinstance(text, bool):
            return text
        if self.has(name, text):
            return self._choices[name][text]
        if not isinstance(text, str):
            return [typed(word) for word in text]
        number = typed(text)
        return float(number) if name in self.floats and isinstance(number, int) else number

    def instance(self, key: str) -> Any:
        if key in self._instance_texts:
            return self._instances[self._instance_texts[key]]
        return typed(key) if key else None

    def _spell_axis(self, name: str, spec: Any, must_last: bool) -> Any:
        if isinstance(spec, Set | Iterator):
            raise SweepError(
                f"the values of '{name}' are a {type(spec).__name__}. Give them as a list."
            )
        if not isinstance(spec, Mapping):
            return self._spell_axis(name, {"choice": spec}, must_last)["choice"]
        spelt = dict(spec)
        for key in (key for key in spec if str(key).lower() == "choice"):
            listed = Listed(f"'{name}'", _items(spec[key]), must_last, words=True)
            self._choices[name], spelt[key] = listed, listed.texts
            if "default" in spec:
                spelt["default"] = listed.text_of(spec["default"])
        return spelt

    def _spell_configs(self, given: Any) -> Any:
        if isinstance(given, list | tuple):
            return list(map(self._spell_configs, given))
        if not isinstance(given, Mapping):
            return given
        spelt = dict(given)
        for name, value in given.items():
            if isinstance(listed := self._choices.get(name), Listed):
                spelt[name] = listed.text_of(value)
            elif value is None:  # beside a range, as for no limit
                self._choices[name] = {"": None}
        return spelt

    def _spell_instances(self, sets: Mapping[str, Any], must_last: bool) -> dict[str, Any]:
        lists = {}
        for key, given in sets.items():
            listed = given.get("values") if isinstance(given, Mapping) else given
            if _is_list(listed):
                lists[key] = _items(listed)
        every = [one for values in lists.values() for one in values]
        self._instances = Listed("'instances'", every, must_last, words=False)
        texts = iter(self._instances.texts)
        spelt: dict[str, Any] = {}
        for key, values in lists.items():
            own = [next(texts) for _ in values]
            if isinstance(sets[key], Mapping):
                spelt[key] = {**sets[key], "values": own}
            else:  # only text can be a path
                has_paths = any(isinstance(one, str | os.PathLike) for one in values)
                spelt[key] = own if has_paths else {"values": own}
        for text in map(str, self._instances.texts):
            self._instance_texts[text] = text
            self._instance_texts.setdefault(os.path.relpath(text or "."), text)
        return spelt


def _is_list(given: Any) -> bool:
    return isinstance(given, list | tuple | range) or getattr(given, "ndim", 0) > 0


def _items(given: Any) -> list[Any]:
    if not _is_list(given):
        return [given]
    return list(given.tolist() if hasattr(given, "tolist") else given)


def _was_quoted(value: Any) -> bool:
    """Whether it is text that YAML would have read as a number, but for its quotes."""
    is_numeric = isinstance(value, str) and not isinstance(typed(value), str)
    return is_numeric and not isinstance(yaml.safe_load(value), str)


def _command_text(value: Any) -> Value:
    text = as_text("", value)
    return tuple(map(str, text)) if isinstance(text, list) else str(text)
