"""The setting `files`: templates of the files that a program reads its parameters from."""

import functools
import json
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

import yaml

from snakesweep import limits
from snakesweep.errors import SweepError
from snakesweep.model.config import Params
from snakesweep.run import variables
from snakesweep.run.run_folder import SNAPSHOT_NAMES
from snakesweep.settings.template import Inactive, fill_text, placeholders, yaml_number


def read_templates(given: Mapping[str, str], workdir: Path) -> dict[str, str]:
    """By name, each one's text. Bytes that are not UTF-8, and line ends, survive in it."""
    return {_checked(name): _read(workdir / os.path.expanduser(given[name])) for name in given}


def _checked(name: str) -> str:
    path = PurePosixPath(name)
    if path.is_absolute() or not path.parts or ".." in path.parts:
        raise SweepError(
            f"the setting 'files' has the name '{name}', which lies outside the run's folder. "
            "Write NAME: TEMPLATE, as in {input.nml: input.nml.in}."
        )
    if path.parts[0] in SNAPSHOT_NAMES:
        raise SweepError(
            f"the setting 'files' has the name '{name}', which a snapshot uses. Choose another."
        )
    return str(path)


def _read(path: Path) -> str:
    if not path.is_file():
        raise SweepError(
            f"the setting 'files' names the template {path}, which is no file. "
            "Write NAME: TEMPLATE, as in {input.nml: input.nml.in}."
        )
    if path.stat().st_size > limits.SETTINGS_BYTES:
        raise SweepError(
            f"the template {path} is over {limits.SETTINGS_BYTES // limits.MIB} MiB. "
            "List a file that needs no filling under 'inputs'."
        )
    data = path.read_bytes()
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise SweepError(f"the template {path} is UTF-16, so nothing is filled. Save it as UTF-8.")
    return data.decode(errors="surrogateescape")


def fill_file(name: str, text: str, values: Params) -> str:
    if "{if:" in text:  # its line goes where the parameter is inactive
        gone = [f"{{if:{n}}}" for n, value in values.items() if isinstance(value, Inactive)]
        lines = text.splitlines(keepends=True)
        text = "".join(line for line in lines if not any(mark in line for mark in gone))
    if name.lower().endswith((".yaml", ".yml")):
        values = {n: yaml_number(v) if isinstance(v, str) else v for n, v in values.items()}
    return fill_text(text, values)


def unparsable(templates: Mapping[str, str], filled: Mapping[str, str]) -> str | None:
    """Why the values have broken a file. A dialect that we cannot parse at all is left alone."""
    for name, text in filled.items():
        if (fault := _fault(name, text)) and any(
            not _fault(
                name,
                fill_text(templates[name], dict.fromkeys(placeholders([templates[name]]), plain)),
            )
            for plain in ("0", "x")
        ):
            return (
                f"the filled file {name} does not parse ({fault}); write {{json:NAME}} for a "
                "parameter that is text or a list, or may be inactive"
            )
    return None


@functools.lru_cache(maxsize=16)
def _fault(name: str, text: str) -> str | None:
    names, text = variables.names_in(text), variables.filled(text)
    try:
        match PurePosixPath(name).suffix.lower():
            case ".json":
                json.loads(text.removeprefix("\ufeff"))
            case ".toml":
                tomllib.loads(text)
            case ".yaml" | ".yml":
                list(yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)))
    except (ValueError, RecursionError, yaml.YAMLError) as error:
        return " ".join(variables.masked(str(error), names).split())[:120]
    return None
