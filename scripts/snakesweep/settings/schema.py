"""The settings as a JSON schema. `python -m snakesweep.settings.schema` writes its file."""

from pathlib import Path

import msgspec
import yaml

import snakesweep
from snakesweep.settings.declaration import NAMES, SETTINGS

PATH = Path(snakesweep.HOME, "workflow", "schemas", "config.schema.yaml")
_HEADING = "# Generated from settings/declaration.py by: python -m snakesweep.settings.schema\n"


def schema_text() -> str:
    declared = [SETTINGS[name] for name in NAMES.values()]
    rules, definitions = msgspec.json.schema_components([one.type for one in declared])
    for rule, one in zip(rules, declared, strict=True):
        rule["description"] = f"{one.help} It takes {one.form.takes}."
        if one.default not in (None, ()) and one.table_default is None:
            rule["default"] = one.default
    schema = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "snakesweep settings",
        "description": "These are the values after their text is read: 30m is 1800 by then.",
        "type": "object",
        "additionalProperties": False,
        "properties": dict(zip(NAMES, rules, strict=True)),
        "$defs": definitions,
    }
    plain = msgspec.json.decode(msgspec.json.encode(schema))
    return _HEADING + yaml.safe_dump(plain, sort_keys=False, default_flow_style=None, width=100)


if __name__ == "__main__":
    PATH.write_text(schema_text(), encoding="utf-8")
