"""How the submitting host and a cluster job talk: small files in a folder that both can see."""

import contextlib
import json
import os
import time
from collections.abc import Callable
from pathlib import Path

from snakesweep.store import files

#: Either side posts this when it has done.
END = "end"
#: A wait looks again after this share of the time that it has taken, within these bounds.
_BACK_OFF, _SHORTEST, _LONGEST = 0.05, 0.01, 1.0


class Mailbox:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def post(self, name: str, content: object = None) -> None:
        self._folder.mkdir(exist_ok=True)
        files.write_atomic(self._folder / name, json.dumps(content or {}))

    def names(self) -> list[str]:
        """Listing the folder makes NFS look again, where opening a missing file would not."""
        with contextlib.suppress(OSError):
            return os.listdir(self._folder)
        return []

    def wait(self, name: str, gives_up: Callable[[float], bool]) -> bool:
        """Wait for a message, and return whether it came. `gives_up` gets the seconds waited."""
        began = time.monotonic()
        while name not in (names := self.names()):
            if END in names or gives_up(waited := time.monotonic() - began):
                return name in self.names()
            pause = max(_BACK_OFF * waited, _SHORTEST)
            time.sleep(min(pause, _LONGEST))
        return True

    def take(self, name: str) -> files.Json:
        content = files.read_json(self._folder / name) or {}
        (self._folder / name).unlink(missing_ok=True)
        return content

    def end(self) -> None:
        with contextlib.suppress(OSError):  # a later sweep may have cleared the folder away
            self.post(END)
