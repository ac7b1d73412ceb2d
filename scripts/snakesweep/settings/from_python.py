"""A study's settings, from a dict or a file."""

import dataclasses
import os
from collections.abc import Mapping
from pathlib import Path

from snakesweep.errors import SweepError
from snakesweep.settings.declaration import value_of
from snakesweep.settings.given_values import GivenValues
from snakesweep.settings.loading import load_settings, sweep_out
from snakesweep.settings.typed_text import as_typed, check_size, check_yaml

#: A study has no process to end, so a short one keeps at most this share as its default margin.
_MARGIN_SHARE = 0.1


class StudySettings:
    """Its inputs are found from the working directory. Its own files go to `directory`."""

    def __init__(self, given: object, directory: Path | None) -> None:
        self.values = GivenValues()
        if isinstance(given, str | os.PathLike):
            file = Path(given) if Path(given).exists() or not directory else directory / given
            parsed = check_yaml(file)
            texts = as_typed(parsed, [file])
            self.values.note(parsed, from_yaml=True)
        elif isinstance(given, Mapping):
            check_size(given)
            texts = self.values.spell(given, must_last=directory is not None)
        else:
            raise SweepError(
                f"a study takes settings or their file, and got a {type(given).__name__}. "
                'Write Study({"space": {"x": [1, 2]}}).optimize(function).'
            )
        settings = load_settings(texts, Path.cwd(), study=True)
        if directory:
            state = directory / os.path.expanduser(value_of(settings.given, "state"))
            settings = dataclasses.replace(
                settings, sweep_out=sweep_out(texts, directory), state=state
            )
        if isinstance(settings.elapse, float) and "margin" not in settings.given:
            margin = min(settings.margin, _MARGIN_SHARE * settings.elapse)
            settings = dataclasses.replace(settings, margin=margin)
        self.settings = settings
        if settings.space:
            self.values.floats = {p.name for p in settings.space.parameters if p.continuous}
