"""A study's settings, and the Python values that their text stands for."""

import dataclasses
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from snakesweep.errors import SweepError
from snakesweep.records.arguments import read_parameters
from snakesweep.records.config import Config, Value
from snakesweep.records.numbers import typed
from snakesweep.settings import extent
from snakesweep.settings.loading import load_settings, sweep_out
from snakesweep.settings.typed_text import as_typed, check_yaml
from snakesweep.settings.validation import as_text, canonical_key

#: A study has no process to end, so a short one keeps at most this share as its default margin.
_MARGIN_SHARE = 0.1


class StudySettings:
    """Its inputs are found from the working directory. Its own files go to `directory`."""

    def __init__(self, given: object, directory: Path | None) -> None:
        if isinstance(given, str | os.PathLike):
            file = Path(given) if Path(given).exists() or not directory else directory / given
            parsed = check_yaml(file)
            texts, values = as_typed(parsed, [file]), {}
        elif isinstance(given, Mapping):
            extent.check_values(given)
            texts = {str(key): as_text("", value) for key, value in given.items()}
            values = {canonical_key(key): value for key, value in given.items()}
        else:
            raise SweepError(
                f"a study takes settings or their file, and got a {type(given).__name__}. "
                'Write Study({"space": {"x": [1, 2]}}).optimize(function).'
            )
        settings = load_settings(texts, Path.cwd(), study=True)
        if directory:
            state = directory / os.path.expanduser(settings.given.get("state", "state"))
            settings = dataclasses.replace(
                settings, sweep_out=sweep_out(texts, directory), state=state
            )
        if isinstance(settings.elapse, float) and "margin" not in settings.given:
            margin = min(settings.margin, _MARGIN_SHARE * settings.elapse)
            settings = dataclasses.replace(settings, margin=margin)
        self.settings = settings
        space = values.get("space")
        self._choices = {
            str(name): {_text(one): one for one in _listed(spec, "choice") if not _is_plain(one)}
            for name, spec in (space.items() if isinstance(space, Mapping) else ())
        }
        self._floats = (
            {p.name for p in settings.space.parameters if p.continuous} if settings.space else set()
        )
        listed = (_listed(values.get(key), "values") for key in ("instances", "test_instances"))
        self._instances = {str(one): one for ones in listed for one in ones}
        for text, one in list(self._instances.items()):
            self._instances.setdefault(os.path.relpath(text or "."), one)

    def params(self, config: Config, level: str = "") -> dict[str, Any]:
        """With the level of `fidelity`, if one is given."""
        found: Mapping[str, Value | bool]
        found = read_parameters([config.args])[0] if config.params is None else config.params
        found = {**found, self.settings.recipe.fidelity: level} if level else found
        return {name: self._value(name, value) for name, value in found.items() if value != ()}

    def instance(self, key: str) -> Any:
        return self._instances.get(key, typed(key)) if key else None

    def _value(self, name: str, value: Value | bool) -> Any:
        if isinstance(value, bool) or value in self._choices.get(name, ()):
            return value if isinstance(value, bool) else self._choices[name][value]
        if not isinstance(value, str):
            return [typed(word) for word in value]
        number = typed(value)
        return float(number) if name in self._floats and isinstance(number, int) else number


def _listed(given: Any, key: str) -> Iterable[Any]:
    given = given.get(key) if isinstance(given, Mapping) else given
    given = given.tolist() if hasattr(given, "tolist") else given
    return given if isinstance(given, list | tuple | range) else ()


def _is_plain(value: object) -> bool:
    return type(value) in (str, int, float)


def _text(value: object) -> Value:
    text = as_text("", value)
    return tuple(map(str, text)) if isinstance(text, list) else str(text)
