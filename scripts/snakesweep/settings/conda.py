"""The setting `conda`: creating the environment, activating it once, and listing its packages."""

import contextlib
import fcntl
import glob
import hashlib
import json
import math
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

import snakesweep
from snakesweep.errors import SweepError

_TOOLS = ("conda", "mamba", "micromamba")
_PRINT_VARIABLES = "import json, os; print(); print(json.dumps(dict(os.environ)))"
#: The activating shell sets these for itself.
_SHELLS_OWN = ("_", "PWD", "OLDPWD", "SHLVL", "PS1", "LC_CTYPE")


class Environment(NamedTuple):
    prefix: str
    #: `conda`, `mamba` or `micromamba`.
    tool: str
    #: What activation sets.
    variables: Mapping[str, str]
    packages: list[str]


def is_file(given: str) -> bool:
    return given.lower().endswith((".yaml", ".yml"))


def source_of(given: str, workdir: Path) -> str:
    """A name, or a digest of the environment's file."""
    if not is_file(given):
        return given
    path = workdir / os.path.expanduser(given)
    if not path.is_file():
        raise SweepError(f"the setting 'conda' names {path}, which is no file.")
    return hashlib.sha256(path.read_bytes()).hexdigest()


def scripts_of(given: str, workdir: Path) -> str:
    """A digest of the pin files and the post-deploy script beside its file; empty with none."""
    if not is_file(given):
        return ""
    file = workdir / os.path.expanduser(given)
    names = (f"{glob.escape(file.stem)}.{end}" for end in ("*.pin.txt", "post-deploy.sh"))
    found = sorted(path for name in names for path in file.parent.glob(name))
    return hashlib.sha256(b"\0".join(map(Path.read_bytes, found))).hexdigest() if found else ""


def activate(given: str, workdir: Path, seconds: float, say: Callable[[str], None]) -> Environment:
    """`seconds` is the time that there is for it."""
    return _Deployment(workdir, seconds, say).activate(given)


class _Deployment:
    def __init__(self, workdir: Path, seconds: float, say: Callable[[str], None]) -> None:
        self._workdir, self._say = workdir, say
        self._until = time.monotonic() + seconds
        # `conda` and `micromamba` are often shell functions, and these variables name their files.
        known = [*map(shutil.which, _TOOLS), *map(os.environ.get, ("CONDA_EXE", "MAMBA_EXE"))]
        if not (tool := next(filter(None, known), None)):
            raise SweepError(
                f"the setting 'conda' needs one of {', '.join(_TOOLS)} on PATH. Install one."
            )
        self._tool = tool

    def activate(self, given: str) -> Environment:
        folder = self._workdir / os.path.expanduser(given)
        if is_file(given):
            source = source_of(given, self._workdir) + scripts_of(given, self._workdir)
            choice = ["-p", self._created(folder, source)]
        else:
            choice = ["-p", str(folder)] if (folder / "conda-meta").is_dir() else ["-n", given]
        printed = self._call(
            [self._tool, "run", *choice, sys.executable, "-IS", "-c", _PRINT_VARIABLES],
            f"cannot activate the conda environment '{given}'",
            "Name an existing environment, or a file that ends in .yaml.",
        )
        now = json.loads(next(line for line in printed.splitlines() if line.startswith('{"')))
        changed = {n: v for n, v in now.items() if os.environ.get(n) != v and n not in _SHELLS_OWN}
        prefix = Path(now["CONDA_PREFIX"])
        packages = [path.stem for path in prefix.glob("conda-meta/*.json")]
        packages += sorted(
            {
                f"pip:{path.parent.stem}"
                for path in prefix.glob("lib/python*/site-packages/*.dist-info/INSTALLER")
                if path.read_bytes().strip() != b"conda"
            }
        )
        return Environment(str(prefix), Path(self._tool).name, changed, sorted(packages))

    def _created(self, file: Path, source: str) -> str:
        """The prefix of the file's environment. One cannot be moved, so its place is in the key."""
        key = hashlib.sha256(f"{source} {self._workdir}".encode()).hexdigest()[:16]
        home = self._workdir / ".snakemake" / "conda"
        home.mkdir(parents=True, exist_ok=True)
        record = home / f"{key}.prefix"
        with (home / f"{key}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not record.is_file() or not Path(record.read_text(), "conda-meta").is_dir():
                self._say(f"Creating the conda environment of {file.name}")
                self._create(file, home / key, record)
            return record.read_text()

    def _create(self, file: Path, prefix: Path, record: Path) -> None:
        """Snakemake's own deployment needs `conda` itself."""
        fault = f"cannot create the conda environment of {file}", "Mend that file, and rerun."
        if not shutil.which("conda"):
            shutil.rmtree(prefix, ignore_errors=True)  # what a killed attempt left
            machine = os.uname().machine.replace("x86_64", "64")
            pins, script = (
                file.with_suffix(end) for end in (f".linux-{machine}.pin.txt", ".post-deploy.sh")
            )
            listed = (
                ["create", "--file", str(pins)]
                if pins.is_file()
                else ["env", "create", "-f", str(file)]
            )
            self._call([self._tool, *listed, "-y", "-q", "-p", str(prefix)], *fault)
            if script.is_file():
                self._call([self._tool, "run", "-p", str(prefix), "bash", str(script)], *fault)
            record.write_text(str(prefix))
            return
        rules = Path(snakesweep.HOME, "workflow", "conda", "Snakefile")
        argv = [sys.executable, "-P", "-m", "snakemake", "-s", str(rules), "--cores", "1"]
        argv += ["--sdm", "conda", "--profile", "none", "--workflow-profile", "none", "--nolock"]
        self._call([*argv, "--forceall", "--config", f"file={file}", f"record={record}"], *fault)

    def _call(self, argv: list[str], fault: str, remedy: str) -> str:
        seconds = None if math.isinf(self._until) else max(self._until - time.monotonic(), 0)
        with subprocess.Popen(
            argv,
            cwd=self._workdir,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            process_group=0,
        ) as process:
            try:
                printed = process.communicate(timeout=seconds)[0]
            except subprocess.TimeoutExpired as error:
                raise SweepError(
                    f"{fault} before the deadline. Rerun with a later 'deadline'."
                ) from error
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
        if old := re.search(
            r"Conda must be version (\S+) or later, found version (\S+)\.", printed
        ):
            raise SweepError(
                f"{fault}: Snakemake needs conda {old[1]} or later, and this is {old[2]}. "
                "Update conda."
            )
        if process.returncode:
            said = [line.rstrip() for line in printed.splitlines() if line.strip()][-12:]
            raise SweepError("\n  ".join([f"{fault}. {remedy}", *said]))
        return printed
