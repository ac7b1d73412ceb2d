"""Whether a round's sweep is running, and asking it to stop.

On some shared file systems a lock holds on one node only, so a sweep also keeps a heartbeat file.
"""

import contextlib
import os
import threading
import time

from snakesweep.store import files
from snakesweep.store.round import Round

#: What `snakesweep stop` asks for: to confirm the winner first, or not.
AFTER_CONFIRMATION, NOW = "after-confirmation", "now"
#: Seconds between heartbeats, and after which the last one shows a sweep to be dead.
_BEAT, _SILENCE = 3.0, 20.0


class Heartbeat:
    def __init__(self, round_: Round) -> None:
        self._path = round_.path / ".alive"
        self._ended = threading.Event()
        self._writing = threading.Lock()

    def start(self) -> None:
        self._beat()
        threading.Thread(target=self._keep_beating, daemon=True, name="heartbeat").start()

    def stop(self) -> None:
        with self._writing, contextlib.suppress(OSError):
            self._ended.set()
            self._path.unlink()

    def _keep_beating(self) -> None:
        while not self._ended.wait(_BEAT):
            self._beat()

    def _beat(self) -> None:
        with self._writing, contextlib.suppress(OSError):
            if not self._ended.is_set():
                files.write_atomic(
                    self._path, files.to_json({"host": os.uname().nodename, "at": time.time()})
                )


def is_alive(round_: Round) -> bool:
    return files.is_locked(round_.lock) or _beat_elsewhere(round_) is not None


def is_alive_elsewhere(round_: Round) -> bool:
    """Waits for the next heartbeat, so that a sweep that was just killed there is no obstacle."""
    first = last = _beat_elsewhere(round_)
    while last is not None and last == first:
        time.sleep(0.2)
        last = _beat_elsewhere(round_)
    return last is not None


def request_stop(round_: Round, when: str) -> None:
    files.write_atomic(round_.path / ".stop", when)


def stop_request(round_: Round) -> str | None:
    return (_is_listed(round_, ".stop") and files.tail(round_.path / ".stop")) or None


def clear_stop(round_: Round) -> None:
    (round_.path / ".stop").unlink(missing_ok=True)


def _beat_elsewhere(round_: Round) -> float | None:
    """The moment of another host's last heartbeat, if that is recent."""
    beat = files.read_json(round_.path / ".alive") if _is_listed(round_, ".alive") else None
    if not beat or beat.get("host") == os.uname().nodename or round_.info().status != "running":
        return None
    return float(beat["at"]) if abs(time.time() - beat.get("at", 0)) < _SILENCE else None


def _is_listed(round_: Round, name: str) -> bool:
    """Listing the folder makes NFS look again, where opening a missing file would not."""
    with contextlib.suppress(OSError):
        return name in os.listdir(round_.path)
    return False
