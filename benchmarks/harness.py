"""What the benchmarks share: a folder with a sweep in it, run by the real Snakemake."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import snakesweep

SNAKEMAKE = str(Path(sys.executable).with_name("snakemake"))

# With its plugin installed, every Snakemake start would wait for a Slurm controller.
ENVIRONMENT = {"SLURM_CONF": os.devnull, **os.environ}


class Timed(NamedTuple):
    #: Seconds since the epoch.
    began: float
    seconds: float
    #: Of the largest process.
    peak_mb: float


def snakemake_command(cores: int) -> list[str]:
    snakefile = os.path.join(snakesweep.HOME, "Snakefile")
    return [SNAKEMAKE, "-s", snakefile, "--cores", str(cores), "--configfile", "sweep.yaml"]


def write_table(folder: Path, args: Sequence[str], rep: int = 1) -> None:
    rows = (f"{number:03d}\t{rep}\t{text}\n" for number, text in enumerate(args))
    (folder / "configs.tsv").write_text("id\trep\targs\n" + "".join(rows))


@contextlib.contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="snakesweep-") as folder:
        yield Path(folder)


def timed(argv: Sequence[str], folder: Path) -> Timed:
    with (folder / "output.log").open("wb") as log:
        began = time.time()
        process = subprocess.Popen(argv, cwd=folder, env=ENVIRONMENT, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit((folder / "output.log").read_text()[-2000:])
    return Timed(began, time.time() - began, usage.ru_maxrss / 1024)


def sweep(folder: Path, cores: int, **settings: Any) -> Timed:
    """Sweep the folder's table; by default as an unmodified program's wall time."""
    defaults = {
        "configs": "configs.tsv",
        "measure": "wall",
        "objective": "min-elapsed",
        "budget": 60,
    }
    (folder / "sweep.yaml").write_text(json.dumps(defaults | settings))
    return timed(snakemake_command(cores), folder)


def runs(folder: Path) -> list[dict[str, Any]]:
    lines = (folder / "sweeps" / "latest" / "runs.jsonl").read_text().splitlines()
    return [json.loads(line) for line in lines]
