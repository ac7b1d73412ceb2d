"""Starting the workflow, from Python or from the command line."""

import hashlib
import json
import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import snakesweep
from snakesweep.drivers.python.result import Result, read_round
from snakesweep.errors import SweepError


def tune(
    settings: Mapping[str, Any] | str | os.PathLike[str],
    cores: int = 1,
    *,
    directory: str | os.PathLike[str] = ".",
    profile: str | None = None,
    quiet: bool = False,
) -> Result:
    """Run a sweep to its end, and return its round. The same call again resumes it.

    `settings` are those of a settings file, or the path of one. Relative paths start at
    `directory`. Raises SweepError wherever the command would exit with an error.
    """
    from snakesweep.settings.given_values import GivenValues
    from snakesweep.settings.loading import sweep_out
    from snakesweep.settings.typed_text import check_yaml
    from snakesweep.settings.validation import as_text_settings

    if not isinstance(settings, Mapping | str | os.PathLike):
        raise SweepError(
            f"tune takes settings or their file, and got a {type(settings).__name__}. "
            "For a Python function, use snakesweep.Study(settings).optimize(function)."
        )
    workdir, values = Path(directory).absolute(), GivenValues()
    if isinstance(settings, Mapping):
        given = as_text_settings(settings)
        file = saved(given, workdir)
        values.note(settings, from_yaml=False)
    else:
        given = check_yaml(file := workdir / settings)
        values.note(given, from_yaml=True)
    argv = [*snakemake_argv(str(cores), profile), "--configfile", str(file)]
    said: list[str] = []
    with subprocess.Popen(
        argv, cwd=workdir, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace"
    ) as process:
        try:
            for line in process.stdout or ():
                said = [line] if line.startswith("error: ") else [*said[-40:], line]
                if not quiet:
                    print(line, end="", file=sys.stderr, flush=True)
        except BaseException:  # a notebook interrupts this process alone
            process.terminate()
            process.communicate()
            raise
    if process.returncode:
        raise SweepError("".join(said).removeprefix("error: ").strip())
    return Result(read_round(sweep_out(given, workdir) / "latest", None), values)


def snakemake_argv(cores: str | None, profile: str | None) -> list[str]:
    argv = [sys.executable, "-P", "-m", "snakesweep.drivers.snakemake.start"]
    argv += ["--snakefile", snakesweep.SNAKEFILE, "--workflow-profile", "none"]
    argv += ["--scheduler", "greedy"]
    if profile:
        bundled = Path(snakesweep.HOME, "profiles", Path(profile).name)
        argv += [
            "--profile",
            str(bundled) if bundled.is_dir() and not Path(profile).exists() else profile,
        ]
    return argv + (["--cores", cores or "1"] if cores or not profile else [])


def saved(settings: Mapping[str, object], workdir: Path) -> Path:
    """Write the settings to a file below `workdir`, where a cluster's nodes can read it too."""
    text = json.dumps(settings)
    path = workdir / ".snakemake" / f"sweep-{hashlib.sha256(text.encode()).hexdigest()[:12]}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists() or path.read_text(encoding="utf-8") != text:
        path.write_text(text, encoding="utf-8")
    return path
