"""A run's folder as a place to work in: its input files, what it writes, and what is kept."""

import contextlib
import hashlib
import os
import shutil
from collections.abc import Collection

from snakesweep import limits
from snakesweep.run import variables
from snakesweep.run.spec import RunSpec

STREAMS = ("stdout.txt", "stderr.txt")
UNTIMED_LOGS = ("check.txt", "judge-stdout.txt", "judge-stderr.txt")
PREPARE_LOG, SERVICE_LOG = "prepare.txt", "service.txt"
RECORDS = ("meta.json", "meta.json.part", "argv.txt", "env.txt", "status.txt", "resource.json")
SNAPSHOT_NAMES = (*STREAMS, *UNTIMED_LOGS, PREPARE_LOG, *RECORDS)
#: How much of a log's end is ever shown.
_LOG_END_BYTES = 8192
#: Where a file of the program's goes if its name is one of those.
MOVED = "written"
#: While a program works in the folder, its output is captured under this prefix.
CAPTURING = ".capturing-"


def is_own_folder(spec: RunSpec) -> bool:
    return spec["cwd"] == spec["folder"]


def fill(spec: RunSpec) -> None:
    """Write the run's input files, and link to those that it names."""
    for name, text in spec.get("files", {}).items():
        os.makedirs(os.path.dirname(path := f"{spec['folder']}/{name}"), exist_ok=True)
        with open(path, "wb") as file:
            file.write(text.encode(errors="surrogateescape"))
    for name, target in spec.get("links", {}).items():
        with contextlib.suppress(FileExistsError):
            os.symlink(target, f"{spec['folder']}/{name}")


def reset(spec: RunSpec) -> None:
    """Undo what warm-ups have done."""
    if is_own_folder(spec):
        drop_all_but(spec["folder"], ())
        for needed in spec.get("needs", ()):
            os.makedirs(needed, exist_ok=True)
    fill(spec)


def restore_inputs(spec: RunSpec) -> None:
    """The snapshot records what the run was given, whatever it has made of that."""
    for name, text in spec.get("files", {}).items():
        with contextlib.suppress(FileNotFoundError), open(f"{spec['folder']}/{name}", "rb") as file:
            if file.read() == text.encode(errors="surrogateescape"):
                continue
        take_back(spec["folder"], (name,))
        fill({**spec, "files": {name: text}, "links": {}})


def hide_values(spec: RunSpec) -> None:
    """Put `$NAME` in place of each variable's value in the input files. `spec` holds marks."""
    for name, text in spec.get("files", {}).items():
        if not (names := variables.names_in(text)):
            continue
        if os.path.isfile(f"{spec['folder']}/{name}"):
            fill({**spec, "files": {name: variables.shown(text)}, "links": {}})
        mask_file(f"{spec['folder']}/{MOVED}/{name}", names)


def mask_file(path: str, names: Collection[str]) -> None:
    """Put `$NAME` in place of the values of these variables, if the file is there."""
    if names and os.path.isfile(path):
        with open(path, "r+", encoding="utf-8", errors="surrogateescape", newline="") as file:
            text = variables.masked(file.read(), names)
            file.seek(0)
            file.write(text)
            file.truncate()


def masked_log_ends(folder: str, names: Collection[str]) -> dict[str, str]:
    """By name, the end of each log that holds a value of these variables, with `$NAME` for it."""
    ends: dict[str, str] = {}
    if not names:
        return ends
    longest = max(len(os.fsencode(os.environ.get(name, ""))) for name in names)
    for log in (*STREAMS, *UNTIMED_LOGS, PREPARE_LOG, SERVICE_LOG):
        with contextlib.suppress(OSError), open(f"{folder}/{log}", "rb") as file:
            file.seek(max(os.path.getsize(file.name) - _LOG_END_BYTES - longest, 0))
            text = file.read().decode(errors="replace")
            if (hidden := variables.masked(text, names)) != text:
                ends[log] = hidden[-_LOG_END_BYTES:]
    return ends


def stamps(paths: list[str]) -> dict[str, tuple[int, int]]:
    files = ((path, os.stat(path)) for path in paths if os.path.isfile(path))
    return {path: (stat.st_mtime_ns, stat.st_size) for path, stat in files}


def rewritten(before: dict[str, tuple[int, int]]) -> str | None:
    """A file that has changed since its stamp was taken, other than by growing as a log does."""
    now = stamps(list(before))
    return next((p for p in now if now[p] != before[p] and now[p][1] <= before[p][1]), None)


def take_back(folder: str, names: tuple[str, ...]) -> None:
    """Clear these names for the snapshot, and give the captured output its own."""
    for name in names:
        if os.path.lexists(path := f"{folder}/{name}"):
            os.makedirs(os.path.dirname(f"{folder}/{MOVED}/{name}"), exist_ok=True)
            os.replace(path, f"{folder}/{MOVED}/{name}")
        with contextlib.suppress(FileNotFoundError):
            os.replace(f"{folder}/{CAPTURING}{name}", path)


def keep_only_logs(spec: RunSpec) -> None:
    """Drop what the run wrote, and all but the tail of its output."""
    inputs = {name.partition("/")[0] for name in spec.get("files", {})}
    served = [SERVICE_LOG] if spec.get("service") else []
    drop_all_but(spec["folder"], {*SNAPSHOT_NAMES, *served, *inputs})
    for name in (*STREAMS, *UNTIMED_LOGS, PREPARE_LOG, *served):
        with contextlib.suppress(FileNotFoundError):
            _keep_tail(path := f"{spec['folder']}/{name}", os.path.getsize(path))


def drop_all_but(folder: str, kept: Collection[str]) -> None:
    for entry in list(os.scandir(folder)):
        if entry.name in kept or entry.name.startswith(".job-"):
            continue
        if entry.is_dir(follow_symlinks=False):
            shutil.rmtree(entry.path, ignore_errors=True)
        else:
            os.unlink(entry.path)


def digest(folder: str) -> str | None:
    """A digest of the names and bytes of all files below, but git's; None if there are none."""
    paths = []
    for top, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name != ".git"]
        paths += [os.path.join(top, name) for name in names if name != ".git"]
    total = hashlib.sha256()
    for path in filter(os.path.isfile, sorted(paths)):
        with open(path, "rb") as file:
            total.update(os.fsencode(path[len(folder) :]))
            total.update(hashlib.file_digest(file, "sha256").digest())
    return total.hexdigest() if paths else None


def _keep_tail(path: str, size: int) -> None:
    if size > limits.KEPT_TAIL_BYTES:
        with open(path, "r+b") as log:
            log.seek(size - limits.KEPT_TAIL_BYTES)
            tail = log.read()
            log.seek(0)
            log.write(f"[snakesweep: {size - len(tail)} bytes left out]\n".encode() + tail)
            log.truncate()
