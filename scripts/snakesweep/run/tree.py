"""Finding and signalling whole families of processes (Linux)."""

import contextlib
import ctypes
import os
from collections.abc import Callable

_PR_SET_CHILD_SUBREAPER = 36


def adopt_orphans() -> None:
    """Become the parent of every orphaned descendant, so that none can slip out of sight."""
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def signal_descendants(signum: int, but: int = 0) -> None:
    """Signal all descendants of this process, except the child `but` and its own."""
    me = os.getpid()
    _signal_families(lambda parent, session: parent == me, signum, but)


def has_children(but: int) -> bool:
    me, pids = os.getpid(), map(int, filter(str.isdigit, os.listdir("/proc")))
    return any(pid != but and (parent_and_session(pid) or (0,))[0] == me for pid in pids)


def runnable_threads(ancestor: int) -> int | None:
    """How many threads of its descendants are on a core, or wait for one. None if it has none."""
    count, family = 0, [ancestor]
    for pid in family:
        with contextlib.suppress(OSError):  # it has just ended
            for task in os.listdir(f"/proc/{pid}/task"):
                with open(f"/proc/{pid}/task/{task}/children", "rb") as children:
                    family += map(int, children.read().split())
                if pid != ancestor:
                    with open(f"/proc/{pid}/task/{task}/stat", "rb") as stat:
                        count += stat.read().rpartition(b")")[2].startswith(b" R")
    return count if len(family) > 1 else None


def signal_session(leader: int, signum: int) -> None:
    """Signal a session's members and their descendants, for when its leader cannot."""
    _signal_families(lambda parent, session: session == leader, signum)


def parent_and_session(pid: int) -> tuple[int, int] | None:
    with contextlib.suppress(OSError, ValueError), open(f"/proc/{pid}/stat", "rb") as stat:
        parent, _group, session = map(int, stat.read().rpartition(b")")[2].split()[1:4])
        return parent, session
    return None


def _signal_families(is_root: Callable[[int, int], bool], signum: int, but: int = 0) -> None:
    children: dict[int, list[int]] = {}
    family: list[int] = []
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        if pid != but and (ids := parent_and_session(pid)):
            (family if is_root(*ids) else children.setdefault(ids[0], [])).append(pid)
    for pid in family:
        family.extend(children.pop(pid, []))
        with contextlib.suppress(OSError):
            os.kill(pid, signum)
