"""A program's output on its way to disk, in flat memory and bounded space."""

import os
import re
from collections.abc import Callable

from snakesweep import limits

_BLOCK = 1 << 18
#: A terminal's control sequences: colours and cursor moves, titles and links, and the short ones.
_ESCAPE = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]{0,2048}(?:\x07|\x1b\\)|[ -/]*[0-Z\\^-~])"


def without_escapes(text: str) -> str:
    return re.sub(_ESCAPE, "", text) if "\x1b" in text else text


class Capture:
    """Stores the head and the tail of a stream, and shows all of it to `reader`.

    Past the head, output goes through two spool files. The reader sees a part only when it is
    about to be dropped or the run is over, so that reading does not slow an ordinary run.
    """

    def __init__(
        self,
        path: str,
        reader: Callable[[str], None] | None = None,
        head: int = limits.OUTPUT_HEAD_BYTES,
    ) -> None:
        self._path, self._head = path, head
        self._reader = reader
        self._file = open(path, "wb")  # noqa: SIM115
        self._room = self._head
        self._spools: list[str] = []
        self._unread = [path]
        #: Bytes written, stored or not.
        self.total = 0

    def write(self, data: bytes) -> None:
        while len(data) > self._room:
            fits, data = data[: self._room], data[self._room :]
            self.write(fits)
            self._next_spool()
        self._file.write(data)
        self._room -= len(data)
        self.total += len(data)

    def close(self) -> None:
        self._file.close()
        self._read(keep=0)
        if self._spools:
            self._append_tail()

    def _next_spool(self) -> None:
        self._file.close()
        if len(self._spools) == 2:
            self._read(keep=1)
            os.unlink(self._spools.pop(0))
        spool = f"{self._path}.{self.total}"
        self._spools.append(spool)
        self._unread.append(spool)
        self._file = open(spool, "wb")  # noqa: SIM115
        self._room = limits.OUTPUT_TAIL_BYTES

    def _read(self, keep: int) -> None:
        while len(self._unread) > keep:
            path = self._unread.pop(0)
            if self._reader and self.total:
                with open(path, encoding="utf-8", errors="replace") as text:
                    while block := text.read(_BLOCK):
                        self._reader(without_escapes(block + text.readline(4096)))

    def _append_tail(self) -> None:
        dropped = self.total - self._head - limits.OUTPUT_TAIL_BYTES
        skip = sum(map(os.path.getsize, self._spools)) - limits.OUTPUT_TAIL_BYTES
        with open(self._path, "ab") as stored:
            if dropped > 0:
                stored.write(f"\n[snakesweep: {dropped} bytes left out]\n".encode())
            for spool in self._spools:
                with open(spool, "rb") as part:
                    part.seek(max(skip, 0))
                    while block := part.read(_BLOCK):
                        stored.write(block)
                os.unlink(spool)
                skip = 0
