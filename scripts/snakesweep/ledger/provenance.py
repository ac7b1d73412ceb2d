"""Where, and with what, a sweep ran."""

import contextlib
import os
import platform
import re
import subprocess
import sys
from pathlib import Path

import snakesweep
from snakesweep.execution.checkout import git
from snakesweep.ledger.files import Json, timestamp


def provenance(cwd: Path) -> Json:
    loaded = (name for name in ("snakemake", "numpy") if name in sys.modules)
    return {
        "started_at": timestamp(),
        "host": platform.node(),
        "system": f"{platform.system()} {platform.release()} {platform.machine()}",
        "cpu": _cpu_model(),
        "cpu_count": os.cpu_count(),
        "versions": {
            "snakesweep": snakesweep.__version__,
            "python": platform.python_version(),
            **{name: getattr(sys.modules[name], "__version__", "unknown") for name in loaded},
        },
        "git": git_state(cwd),
    }


def git_state(cwd: Path) -> Json:
    """Empty outside a repository, and in one so large that asking would eat the deadline."""
    try:
        lines = git(cwd, "status", "--porcelain=v2", "--branch", "-uno", timeout=1).splitlines()
    except (OSError, subprocess.SubprocessError):
        return {}
    headers = dict(line[2:].split(" ", 1) for line in lines if line.startswith("# "))
    return {
        "commit": headers.get("branch.oid"),
        "branch": headers.get("branch.head"),
        "dirty": len(lines) > len(headers),
    }


def _cpu_model() -> str:
    with contextlib.suppress(OSError), open("/proc/cpuinfo", encoding="utf-8") as info:
        if match := re.search(r"model name\s*: (.*)", info.read(4096)):
            return match[1]
    return platform.machine()
