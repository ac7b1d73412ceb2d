"""Closing a sweep at the deadline or on a signal, whatever Snakemake is busy with."""

import contextlib
import math
import os
import select
import signal
import sys
import threading
import time
from collections.abc import Callable
from functools import cache

from snakesweep.drivers.commands.controller import Controller
from snakesweep.drivers.commands.progress import unfinished_reports

_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
#: If the process is still there this long before `elapse`, or after a signal, it leaves at once.
_LAST_MOMENT, _AFTER_SIGNAL = 0.3, 1.7
#: Seconds between looks at the clock and for a request to stop.
_LOOK_EVERY = 0.25
#: Seconds for which a busy thread may keep the interpreter lock while the sweep closes.
_SWITCH_INTERVAL = 0.0005


def signal_pipe(take_over: bool) -> int | None:
    """A descriptor from which each signal's number can be read, in any thread.

    A Python handler would run only when the main thread next gets to it. Snakemake's own TERM
    handler can wait for ever, as it takes a lock that the interrupted code may hold.
    """
    if threading.current_thread() is not threading.main_thread():
        return None
    reader, writer = os.pipe2(os.O_CLOEXEC)
    os.set_blocking(writer, False)
    _listeners().append(writer)
    if take_over:
        for signum in _STOP_SIGNALS:
            is_under_nohup = signum == signal.SIGHUP and signal.getsignal(signum) == signal.SIG_IGN
            if not is_under_nohup:
                signal.signal(signum, lambda number, frame: None)
    return reader


@cache
def _listeners() -> list[int]:
    """Descriptors that are told of every signal.

    A process has one wake-up descriptor. Its sweeps share it, with whoever had it before them.
    """
    reader, writer = os.pipe2(os.O_CLOEXEC)
    os.set_blocking(writer, False)
    before = signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
    listeners = [before] if before >= 0 else []

    def relay() -> None:
        while numbers := os.read(reader, 64):
            for listener in list(listeners):
                with contextlib.suppress(OSError):
                    os.write(listener, numbers)

    threading.Thread(target=relay, daemon=True, name="signals").start()
    return listeners


class Watchdog:
    """A thread that closes the sweep in time.

    `leave` ends the process. It is None in a host workflow, whose own jobs must go on.
    """

    def __init__(self, controller: Controller, leave: Callable[[int], None] | None) -> None:
        self._controller, self._leave = controller, leave
        self._signals = signal_pipe(take_over=leave is not None)
        self.signum: int | None = None
        threading.Thread(target=self._watch, daemon=True, name="watchdog").start()

    @property
    def exit_status(self) -> int:
        return 128 + self.signum if self.signum else int(bool(self._controller.failure))

    def _watch(self) -> None:
        controller = self._controller
        closer = threading.Thread(target=controller.close, daemon=True)
        while not self._wait(
            min(controller.times.stop_at() - controller.clock.spent(), _LOOK_EVERY)
        ):
            if not controller.stopping:
                controller.heed_stop_request()
            if controller.closed.is_set() or controller.clock.spent() >= controller.times.stop_at():
                break
        if self.signum:
            reason = f"stopped by {signal.Signals(self.signum).name}; all results are kept."
            controller.stop(reason, within=_AFTER_SIGNAL if self._leave else math.inf)
        closer.start()
        if self._leave is None:
            return
        # The executor would see the jobs that we have cancelled end only at its next poll.
        cancels_jobs = controller.dispatcher.cancels_idle_jobs
        if cancels_jobs or (controller.site.cluster and controller.failure):
            closer.join()
            self._leave(self.exit_status)
        # Closing has to get the interpreter lock back after each of its file operations.
        sys.setswitchinterval(_SWITCH_INTERVAL)
        last = (
            math.inf if controller.times.elapse is None else controller.times.elapse - _LAST_MOMENT
        )
        # A deadline that had passed before we started is beyond saving: finish properly.
        hopeless = controller.clock.spent() > last
        while not self.signum and (hopeless or controller.clock.spent() < last):
            self._wait(
                _LOOK_EVERY if hopeless else min(last - controller.clock.spent(), _LOOK_EVERY)
            )
        if controller.site.cluster:
            closer.join()  # jobs in the queue must be cancelled, however long that takes
        elif self.signum:
            closer.join(_AFTER_SIGNAL)
        if closer.is_alive() and not controller.closed.is_set():
            controller.console.warn(unfinished_reports(controller.round))
        self._leave(self.exit_status)

    def _wait(self, seconds: float) -> bool:
        """Returns whether a signal to stop has come."""
        if self._signals is None:
            time.sleep(max(seconds, 0))
        elif select.select([self._signals], [], [], max(seconds, 0))[0]:
            stops = [number for number in os.read(self._signals, 64) if number in _STOP_SIGNALS]
            self.signum = self.signum or next(iter(stops), None)
        return self.signum is not None
