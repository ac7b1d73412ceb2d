"""A space in a YAML file of its own, as `snakesweep space` prints it."""

import os
from pathlib import Path
from typing import Any

from snakesweep.errors import SweepError
from snakesweep.settings.typed_text import as_typed, check_yaml
from snakesweep.settings.validation import canonical_key, validate

_KEYS = ("space", "style", "constraints")


def with_space_file(given: dict[str, Any], workdir: Path) -> dict[str, Any]:
    """The settings with the file's content in place of its path. Their own `style` wins."""
    name = given.get("space")
    if not isinstance(name, str) or not name.lower().endswith((".yaml", ".yml", ".json")):
        return given
    path = workdir / os.path.expanduser(name)
    content = as_typed(check_yaml(path), [path])
    content = content if "space" in map(canonical_key, content) else {"space": content}
    if other := [key for key in content if canonical_key(key) not in _KEYS]:
        raise SweepError(
            f"{path} has '{other[0]}' beside 'space'. Indent it if it is a parameter, or move it "
            "to the settings."
        )
    own = validate(content)
    if not isinstance(own.get("space"), dict):
        raise SweepError(f"{path} has no parameter under 'space'. Keep at least one.")
    constraints = [*own.get("constraints", ()), *given.get("constraints", ())]
    if "args" in given:
        own.pop("style", None)
    return (
        own
        | given
        | {"space": own["space"]}
        | ({"constraints": constraints} if constraints else {})
    )
