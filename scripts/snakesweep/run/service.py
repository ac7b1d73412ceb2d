"""The setting `service`: a server that lives for one run.

A forked process keeps it, so that the server's processes, time and memory stay apart from the
run's. That process ends the server's whole tree once its pipe from the runner closes.
"""

import contextlib
import errno
import json
import os
import random
import signal
import socket
import time
from collections.abc import Iterator, Mapping
from typing import Any, NoReturn, cast

from snakesweep.run import run_folder, tree
from snakesweep.run.capture import Capture
from snakesweep.run.confinement import MemoryWatch
from snakesweep.run.spec import PORT, Refusal, RunSpec
from snakesweep.run.supervisor import CannotLaunch, Confines, Exit, Supervisor, pinned

#: Below the ports that Linux gives to outgoing connections.
_PORTS = range(20_000, 32_000)
#: Seconds: to get ready where there is no `timeout`, and to shut down after a run.
_PATIENCE, _SHUTDOWN = 600.0, 2.0
#: Seconds for which `ready` may look for a server that is there already.
_FIRST_LOOK = 3.0
_SOCKET_TABLES, _LISTENING = ("/proc/net/tcp", "/proc/net/tcp6"), "0A"
_FILLED = ("argv", "env", "files", "prepare", "check", "judge", "service", "ready")


@contextlib.contextmanager
def with_port(spec: RunSpec) -> Iterator[RunSpec]:
    """The spec with a free port in place of `{port}`. It is claimed as `pin` claims a CPU."""
    if not spec.get("fills_port"):
        yield spec
        return
    for port in random.sample(_PORTS, 500):
        with socket.socket(socket.AF_UNIX) as claim:
            try:
                claim.bind(f"\0snakesweep-port-{port}")
                with socket.socket() as probe:
                    probe.bind(("127.0.0.1", port))
            except OSError:
                continue
            if _is_listened_on(port):
                continue
            filled = {key: _filled(value, port) for key, value in spec.items() if key in _FILLED}
            is_client = any(PORT in word for word in spec.get("prepare", ()))
            yield cast(RunSpec, {**spec, **filled, "port": port, "prepares_service": is_client})
            return
    raise OSError("no loopback port is free for the service")


class Service:
    """The server that a run talks to. Without the setting `service` it does nothing."""

    def __init__(self, spec: RunSpec, supervisor: Supervisor) -> None:
        self._spec, self._supervisor = spec, supervisor
        self._log = f"{spec['folder']}/{run_folder.SERVICE_LOG}"
        self._pipes: tuple[int, int] | None = None
        self._ended: Exit | None = None

    @property
    def metrics(self) -> dict[str, float]:
        if not (ended := self._ended):
            return {}
        return {
            "service_cpu_sec": round(ended.user + ended.system, 6),
            "service_maxrss_mb": round(ended.maxrss_kb / 1024, 1),
        }

    def start(self, env: Mapping[str, str], confines: Confines) -> Refusal | None:
        """Returns once it is ready, or with the reason why it will not be."""
        spec, supervisor = self._spec, self._supervisor
        if not spec.get("service"):
            return None
        self._refuse_earlier_server(env)
        (lifeline, held), (report, reporter) = os.pipe(), os.pipe()
        if not (pid := os.fork()):
            os.close(held)
            self._keep(lifeline, reporter, env, confines)
        os.close(lifeline)
        os.close(reporter)
        self._pipes = held, report
        supervisor.spare(pid)
        seconds, pause = spec["timeout"] or _PATIENCE, 0.005
        until = time.perf_counter() + seconds
        while not supervisor.has_lost_service and (left := until - time.perf_counter()) > 0:
            try:
                if self._is_ready(env, left):
                    return None
            except CannotLaunch as cause:
                return Refusal(outcome="failed", exit_code=127, detail=f"service, ready: {cause}")
            supervisor.pause(pause := min(1.5 * pause, 0.25))
            supervisor.check_stop()
        has_died = supervisor.has_lost_service
        self.stop()
        return (
            self._fault()
            if has_died
            else self._refusal(124, f"was not ready after {seconds:.4g} s")
        )

    def death(self) -> Refusal | None:
        """The run's refusal, if the server died during it. Call it just after the run."""
        if not self._pipes:
            return None
        self._supervisor.pause(0.01)  # a client can notice before we do
        return self._fault() if self._supervisor.has_lost_service else None

    def stop(self) -> None:
        if not self._pipes:
            return
        (held, report), self._pipes = self._pipes, None
        with contextlib.suppress(OSError):
            os.write(held, b"" if self._supervisor.stopping else b".")
        os.close(held)
        with open(report) as pipe:
            told = pipe.read()
        self._ended = Exit(*json.loads(told)) if told else Exit(-signal.SIGKILL, 0.0)
        self._supervisor.spare(0)

    def _is_ready(self, env: Mapping[str, str], seconds: float) -> bool:
        if ready := self._spec.get("ready"):
            return self._supervisor.run(ready, env, None, (len, len), seconds).code == 0
        return _is_listened_on(self._spec["port"])

    def _refuse_earlier_server(self, env: Mapping[str, str]) -> None:
        """Raises OSError, which stops the sweep: every config would be measured against it."""
        ready, port = self._spec.get("ready", []), self._spec.get("port")
        if not ready or (port and any(str(port) in word for word in (*ready, *self._spec["argv"]))):
            return  # that port was free a moment ago
        with contextlib.suppress(CannotLaunch):  # the wait for the server meets it again
            if self._is_ready(env, _FIRST_LOOK):
                raise OSError(
                    errno.EADDRINUSE,
                    "the service was ready before it was started, so runs would measure another "
                    "server. Stop that server or listen on {port}, and make 'ready' fail while "
                    "none answers",
                )

    def _fault(self) -> Refusal:
        self.stop()
        assert self._ended
        if self._ended.out_of_memory:
            return {**self._refusal(137, "held more than 'memory'"), "outcome": "out-of-memory"}
        code = self._ended.code if self._ended.code >= 0 else 128 - self._ended.code
        return self._refusal(code or 1, f"ended early, with exit code {code}")

    def _refusal(self, code: int, what: str) -> Refusal:
        said = ""
        with contextlib.suppress(OSError), open(self._log, "rb") as log:
            log.seek(max(os.path.getsize(self._log) - 4096, 0))
            said = log.read().decode(errors="replace").strip().rpartition("\n")[2][:200]
        detail = f"the service {what}: {said}" if said else f"the service {what}"
        return Refusal(outcome="failed", exit_code=code, detail=detail)

    def _keep(
        self, lifeline: int, reporter: int, env: Mapping[str, str], confines: Confines
    ) -> NoReturn:
        try:
            log = Capture(self._log)
            try:
                ended = _Keeper(lifeline).host(self._spec, env, log, confines)
            except CannotLaunch as cause:
                log.write(f"{cause}\n".encode(errors="replace"))
                ended = Exit(127, 0.0)
            log.close()
            os.write(reporter, json.dumps(ended).encode())
        finally:
            os._exit(0)


class _Keeper(Supervisor):
    def host(self, spec: RunSpec, env: Mapping[str, str], log: Capture, confines: Confines) -> Exit:
        """Run the server until it fails or is stopped.

        One that puts itself in the background lives while any of its processes does.
        """
        self.stop_at(spec.get("deadline"))
        with pinned(confines.cpus):
            self._launch(spec["service"], env, None, (log.write, log.write))
        watch = MemoryWatch(confines.memory) if confines.memory else None
        is_over = False
        while self._reap() and not (self._ended and self._ended[0]) and not self.cut_off:
            if self.signalled or (is_over := bool(watch and watch.is_exceeded())):
                break
            self._wait(0.02 if watch else 1.0)
        is_orderly = self.cut_off and bool(os.read(self._lifeline, 1))
        code = self._ended[0] if self._ended else 0
        self.cut_off = not is_orderly
        tree.signal_descendants(signal.SIGTERM)
        self._outlast(0 if is_over else _SHUTDOWN)
        self._end_all(politely=False)
        return Exit(code, 0.0, False, *self._usage, out_of_memory=is_over)


def _is_listened_on(port: int) -> bool:
    """Asks the kernel. A trial connection would upset a server that takes one client at a time."""
    for table in _SOCKET_TABLES:
        with contextlib.suppress(FileNotFoundError), open(table) as lines:  # IPv6 may be off
            for line in lines:
                _, local_address, _, state, *_ = line.split()
                if state == _LISTENING and local_address.endswith(f":{port:04X}"):
                    return True
    return False


def _filled(value: Any, port: int) -> Any:
    if isinstance(value, dict):
        return {name: _filled(text, port) for name, text in value.items()}
    if isinstance(value, list):
        return [_filled(word, port) for word in value]
    return value.replace(PORT, str(port))
