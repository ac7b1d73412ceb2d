"""Launch one program, time it, and leave nothing of it behind."""

import contextlib
import errno
import math
import os
import select
import signal
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from snakesweep.run import tree
from snakesweep.run.confinement import MemoryWatch
from snakesweep.run.spec import RunSettings

#: Seconds between TERM and KILL: after a time-out, and when the whole sweep is stopping.
GRACE, SHORT_GRACE = 1.0, 0.2
#: Seconds for a helper such as `tee` to finish once the program has exited.
_LINGER = 0.03
#: A wait lasts at most this many seconds. One that ends this much too late was suspended.
_LONGEST_WAIT, _OVERSLEPT = 0.5, 1.5
_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
_RESETTABLE = signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}

Sink = Callable[[bytes], object]


class Stopped(Exception):
    """The run was cut short or suspended from outside. That says nothing about the config."""


class CannotLaunch(Exception):
    """The program could not be started."""


class Exit(NamedTuple):
    #: Negative if a signal ended it.
    code: int
    wall: float
    timed_out: bool = False
    user: float = 0.0
    system: float = 0.0
    maxrss_kb: int = 0
    out_of_memory: bool = False
    #: Filled in by whoever took the output.
    stdout_bytes: int = 0
    #: Whether processes of its own outlived it, and had to be ended.
    left_some: bool = False


class Confines(NamedTuple):
    #: The CPUs that it may use; none for all.
    cpus: Sequence[int] = ()
    #: The bytes that its processes may hold together.
    memory: int | None = None

    @classmethod
    def of(cls, settings: RunSettings, cpus: Sequence[int]) -> "Confines":
        return cls(cpus, settings.get("memory"))


_UNCONFINED = Confines()


class Supervisor:
    """Runs programs one after another. It takes over the process's signals and children.

    The sweep holds the other end of `lifeline`: however the sweep dies, that end closes.
    """

    def __init__(self, lifeline: int) -> None:
        tree.adopt_orphans()
        self.signalled = False
        self.cut_off = False
        self._lifeline = lifeline
        self._deadline = math.inf
        self._sinks: dict[int, Sink] = {}
        self._pid = self._spared = 0
        self.has_lost_service = self._has_ended_some = False
        self._was_suspended = self._has_stopped = False
        self._ended: tuple[int, float] | None = None
        self._usage = (0.0, 0.0, 0)
        self._wake, wake_writer = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.set_wakeup_fd(wake_writer, warn_on_full_buffer=False)
        signal.pthread_sigmask(signal.SIG_SETMASK, [])
        for signum in (signal.SIGCHLD, signal.SIGCONT, *_STOP_SIGNALS):
            signal.signal(signum, self._on_signal)
        self._poll = select.poll()
        self._poll.register(self._wake, select.POLLIN)
        self._poll.register(lifeline, select.POLLHUP)

    def stop_at(self, epoch: float | None) -> None:
        self._deadline = math.inf if epoch is None else time.perf_counter() + epoch - time.time()

    @property
    def stopping(self) -> bool:
        return self.signalled or self.cut_off or time.perf_counter() >= self._deadline

    def check_stop(self) -> None:
        if self.stopping:
            raise Stopped

    def spare(self, pid: int) -> None:
        """The child that keeps a service outlives the programs. With 0, nothing of it is left."""
        self._spared, self.has_lost_service = pid, False
        if not pid:
            self._end_all(politely=False)

    def run(
        self,
        argv: Sequence[str],
        env: Mapping[str, str],
        stdin: str | None,
        outputs: tuple[Sink, Sink],
        limit: float | None,
        confines: Confines = _UNCONFINED,
    ) -> Exit:
        self._wait(0)
        self.check_stop()
        self._ended, self._usage, self._has_ended_some = None, (0.0, 0.0, 0), False
        self._was_suspended = self._has_stopped = False
        try:
            with pinned(confines.cpus):
                started = self._launch(argv, env, stdin, outputs)
            watch = MemoryWatch(confines.memory, self._spared) if confines.memory else None
            is_over = False
            due = started + (math.inf if limit is None else limit)
            while not self._ended and not self.stopping and time.perf_counter() < due:
                if self.has_lost_service or (is_over := bool(watch and watch.is_exceeded())):
                    break
                wake = min(due, self._deadline, watch.due if watch else math.inf)
                self._wait(wake - time.perf_counter())
            ended, interrupted, now = self._ended, self.stopping, time.perf_counter()
            self._end_all(politely=not is_over)
        finally:
            for descriptor in list(self._sinks):
                self._forget(descriptor)
            self._end_all(politely=False)
        # One that stops and is never continued has hung, and its time-out stands.
        if self._was_suspended or (ended and self._has_stopped):
            raise Stopped
        # The kernel's own peak of a process shows what fell between two samples.
        if is_over or (confines.memory and self._usage[2] * 1024 > confines.memory):
            wall = (ended[1] if ended else now) - started
            return Exit(-signal.SIGKILL, wall, False, *self._usage, out_of_memory=True)
        if ended:
            return Exit(
                ended[0], ended[1] - started, False, *self._usage, left_some=self._has_ended_some
            )
        if interrupted and now < due:
            raise Stopped
        return Exit(-signal.SIGTERM, now - started, True, *self._usage)

    def pause(self, seconds: float) -> None:
        """Wait, but no longer than until a stop."""
        until = time.perf_counter() + seconds
        while not self.stopping and time.perf_counter() < until:
            self._wait(min(until, self._deadline) - time.perf_counter())

    def _on_signal(self, signum: int, _frame: object) -> None:
        self.signalled |= signum in _STOP_SIGNALS
        self._was_suspended |= signum == signal.SIGCONT

    def _launch(
        self,
        argv: Sequence[str],
        env: Mapping[str, str],
        stdin: str | None,
        outputs: tuple[Sink, Sink],
    ) -> float:
        ends = [os.open(stdin or os.devnull, os.O_RDONLY)]
        for sink in outputs:
            reader, writer = os.pipe()
            os.set_blocking(reader, False)
            self._sinks[reader] = sink
            self._poll.register(reader, select.POLLIN)
            ends.append(writer)
        actions = [(os.POSIX_SPAWN_DUP2, end, number) for number, end in enumerate(ends)]
        try:
            program = _locate(argv[0], env)
            started = time.perf_counter()
            self._pid = os.posix_spawn(
                program, [*argv], env, file_actions=actions, setpgroup=0, setsigdef=_RESETTABLE
            )
        except OSError as error:
            if error.errno in (errno.EAGAIN, errno.ENOMEM):  # the machine's fault
                raise
            raise CannotLaunch(_cause(argv[0], error)) from error
        finally:
            for end in ends:
                os.close(end)
        return started

    def _wait(self, seconds: float) -> bool:
        """Serve one round of events. Returns whether there were any."""
        seconds = max(seconds, 0)
        seconds = min(seconds, _LONGEST_WAIT)
        # A frozen cgroup and a machine asleep send no signal. This clock goes on through both.
        due = time.clock_gettime(time.CLOCK_BOOTTIME) + seconds
        ready = dict(self._poll.poll(seconds * 1000))
        self._was_suspended |= time.clock_gettime(time.CLOCK_BOOTTIME) > due + _OVERSLEPT
        if self._wake in ready:
            os.read(self._wake, 4096)
            self._reap()
        if self._lifeline in ready:
            self.cut_off = True
            self._poll.unregister(self._lifeline)
        for descriptor in ready.keys() & self._sinks.keys():
            if data := os.read(descriptor, 1 << 16):
                self._sinks[descriptor](data)
            else:
                self._forget(descriptor)
        return bool(ready)

    def _forget(self, descriptor: int) -> None:
        self._poll.unregister(descriptor)
        del self._sinks[descriptor]
        os.close(descriptor)

    def _reap(self) -> bool:
        """Collect the children that have ended. Returns whether any are left."""
        with contextlib.suppress(ChildProcessError):
            while True:
                pid, status, usage = os.wait4(-1, os.WNOHANG | os.WUNTRACED | os.WCONTINUED)
                if not pid:
                    return not self._spared or tree.has_children(but=self._spared)
                if os.WIFSTOPPED(status) or os.WIFCONTINUED(status):
                    self._has_stopped = True
                    self._was_suspended |= os.WIFCONTINUED(status)
                    continue
                if pid == self._spared:
                    self.has_lost_service = True
                    continue
                if pid == self._pid and not self._ended:
                    self._ended = (os.waitstatus_to_exitcode(status), time.perf_counter())
                user, system, peak = self._usage
                peak = max(peak, usage.ru_maxrss)
                self._usage = (user + usage.ru_utime, system + usage.ru_stime, peak)
        return False

    def _end_all(self, politely: bool) -> None:
        if politely and self._ended:
            self._outlast(_LINGER)
        if politely and self._reap():
            self._has_ended_some = True
            tree.signal_descendants(signal.SIGTERM, self._spared)
            self._outlast(SHORT_GRACE if self._ended else GRACE)
        # A process stuck in the kernel cannot be killed; do not wait for it for ever.
        patience = time.perf_counter() + 10
        while self._reap() and time.perf_counter() < patience:
            tree.signal_descendants(signal.SIGKILL, self._spared)
            self._wait(0.01)
        while self._sinks and time.perf_counter() < patience and self._wait(0):
            pass

    def _outlast(self, seconds: float) -> None:
        began = time.perf_counter()
        while self._reap():
            allowed = min(seconds, SHORT_GRACE) if self.stopping else seconds
            left = began + allowed - time.perf_counter()
            if left <= 0:
                return
            self._wait(min(left, 0.05))


@contextlib.contextmanager
def pinned(cpus: Sequence[int]) -> Iterator[None]:
    """Children started in the block get these CPUs. This process then leaves them again."""
    before = os.sched_getaffinity(0) if cpus else None
    try:
        if cpus:
            os.sched_setaffinity(0, cpus)
        yield
    finally:
        if before:
            os.sched_setaffinity(0, before)


def _locate(program: str, env: Mapping[str, str]) -> str:
    """Search the run's own PATH, which posix_spawnp would not."""
    if os.sep in program:
        return program
    for folder in os.get_exec_path(env):
        path = os.path.join(folder, program)
        if os.access(path, os.X_OK) and os.path.isfile(path):
            return path
    raise FileNotFoundError(errno.ENOENT, "not on PATH")


def _cause(program: str, error: OSError) -> str:
    if os.sep not in program and error.strerror == "not on PATH":
        hint = f"; write ./{program} for the file in this folder" if os.path.isfile(program) else ""
        return f"command not found: {program}{hint}"
    if os.path.isdir(program):
        return f"{program} is a directory, not a program"
    if error.errno == errno.EACCES:
        return f"{program} is not executable; run chmod +x on it"
    if error.errno == errno.ENOEXEC:
        return f"{program} is no program for this machine and has no #! line"
    if error.errno == errno.ENOENT and os.path.exists(program):
        return f"{program} has a bad #! line: its interpreter is missing (or the line ends in CRLF)"
    if error.errno == errno.ENOENT:
        return f"command not found: {program}"
    return f"cannot start {program}: {error.strerror}"
