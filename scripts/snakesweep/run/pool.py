"""The sweep's side of its runners: one per busy slot, each used again and again."""

import contextlib
import json
import os
import resource
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext

import snakesweep
from snakesweep.errors import SweepError
from snakesweep.run import result_file, run_folder, variables
from snakesweep.run.content import Changed
from snakesweep.run.spec import Meta, RunSpec
from snakesweep.run.supervisor import SHORT_GRACE
from snakesweep.run.tree import signal_session

#: Two pipes to the runner, three for the event loop of the job's thread, and one file.
_PER_SLOT = 6
#: For all that is opened beside the slots: reports, locks, logs, imports.
_SPARE = 64

_original_limit: int | None = None
_ROOT = os.path.dirname(os.path.dirname(snakesweep.__file__))
Runner = subprocess.Popen[bytes]


def reserve_descriptors(slots: int) -> None:
    """Raise this process's soft limit on open files as far as `slots` runs at once need."""
    global _original_limit
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    fixed = len(os.listdir("/proc/self/fd")) + _SPARE
    needed = fixed + _PER_SLOT * slots
    if soft == resource.RLIM_INFINITY or needed <= soft:
        return
    if hard != resource.RLIM_INFINITY and needed > hard:
        fitting = (hard - fixed) // _PER_SLOT
        fewer = f"Use --cores {fitting}, or raise" if fitting > 0 else "Raise"
        raise SweepError(
            f"{slots} runs at once need {needed} open files, and the hard limit is {hard}. "
            f"{fewer} the limit with `ulimit -n {needed}`, which may take an administrator."
        )
    if _original_limit is None:
        _original_limit = soft
    resource.setrlimit(resource.RLIMIT_NOFILE, (needed, hard))


def limit_for_programs() -> int:
    """The soft limit that the user set."""
    if _original_limit is None:
        return resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return _original_limit


def start_helper(module: str, arguments: Sequence[int], descriptors: Sequence[int] = ()) -> Runner:
    """A small Python process that runs `serve` of that module of this package, on two pipes."""
    start = f"import sys; sys.path.append({_ROOT!r}); import {__package__}.{module} as m; m.serve()"
    # A session of its own: it must outlive a KILL of the sweep's group, to end the program.
    return subprocess.Popen(
        [sys.executable, "-IS", "-c", start, *map(str, arguments)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
        pass_fds=descriptors,
    )


class RunnerPool:
    """Thread-safe. Runners hold `locks` open, so a round stays locked until they are gone."""

    def __init__(self, locks: Sequence[int] = ()) -> None:
        self._locks = locks
        self._mutex = threading.Lock()
        self._all: list[Runner] = []
        self._idle: list[Runner] = []
        self._stopped = False

    def run(
        self, spec: RunSpec, watch: Callable[[int], AbstractContextManager[object]] = nullcontext
    ) -> Meta | None:
        """The snapshot's meta.json, or None if the run was stopped. Raises Changed.

        `watch` is given the runner's process id, and is entered while that is at work.
        """
        with self._mutex:
            if self._stopped:
                return None
            runner = self._idle.pop() if self._idle else self._start()
        assert runner.stdin and runner.stdout
        with watch(runner.pid):
            with contextlib.suppress(BrokenPipeError, ValueError):  # dead, or closed by stop()
                runner.stdin.write(json.dumps(spec).encode() + b"\n")
                runner.stdin.flush()
            line = runner.stdout.readline()
        if not line.endswith(b"\n"):
            signal_session(runner.pid, signal.SIGKILL)
            _dismiss(runner)
            run_folder.hide_values(spec)
            if "path" in spec["measure"]:
                result_file.put_back(variables.filled(spec["measure"]["path"]))
            return None
        answer = json.loads(line)
        if "error" in answer:
            number, text, filename = answer["error"]["args"]
            raise OSError(number, text, filename or spec["folder"])
        if "meta" not in answer:
            _dismiss(runner)
            if "changed" in answer:
                raise Changed(answer["changed"])
            return None
        with self._mutex:
            self._idle.append(runner)
        meta: Meta = answer["meta"]
        return meta

    def stop(self) -> None:
        """End every run, and return when all their processes are gone."""
        with self._mutex:
            self._stopped = True
        for runner in self._all:
            _hang_up(runner)
        patience = time.monotonic() + SHORT_GRACE + 0.4
        for runner in self._all:
            try:
                runner.wait(max(patience - time.monotonic(), 0))
            except subprocess.TimeoutExpired:
                signal_session(runner.pid, signal.SIGKILL)

    def _start(self) -> Runner:
        runner = start_helper("runner", [limit_for_programs(), *self._locks], self._locks)
        self._all.append(runner)
        return runner


def _dismiss(runner: Runner) -> None:
    assert runner.stdout
    _hang_up(runner)
    runner.stdout.close()


def _hang_up(runner: Runner) -> None:
    assert runner.stdin
    with contextlib.suppress(OSError):
        runner.stdin.close()
