"""The setting `files`: templates of the files that a program reads its parameters from."""

import os
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from snakesweep import limits
from snakesweep.errors import SweepError
from snakesweep.execution.run_folder import SNAPSHOT_NAMES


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
