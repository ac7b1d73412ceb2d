"""The console of a running sweep: plain lines, and on a terminal a progress bar below them."""

import contextlib
import os
import re
import sys
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from snakesweep.report import words

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.live import Live

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class Progress(NamedTuple):
    done: int
    #: None for a search that only the deadline ends.
    total: int | None
    best: str
    spent: float
    left: float | None
    #: Whether `left` is the time to the deadline, and no estimate of the work that remains.
    is_deadline: bool = False

    def position(self) -> str:
        return f"{self.done}" if self.total is None else f"{self.done}/{self.total}"

    def outlook(self) -> str:
        if self.left is None:
            return f"best {self.best}"
        left = words.duration(self.left)
        if self.is_deadline:
            return f"best {self.best}  deadline in {left}"
        return f"best {self.best}  about {left} left"


def printable(text: str) -> str:
    """The text without control characters, and with escapes for what stdout cannot encode."""
    encoding = sys.stdout.encoding or "utf-8"
    return _CONTROL.sub("?", text).encode(encoding, "backslashreplace").decode(encoding)


class Console:
    """Progress and warnings go to stderr, results to stdout. A closed pipe stops no sweep."""

    def __init__(self) -> None:
        self._mutex = threading.Lock()
        self._live: Live | None = None

    def say(self, line: str) -> None:
        with self._mutex, contextlib.suppress(OSError):
            if self._live:
                self._live.console.out(printable(line), highlight=False)
            else:
                print(printable(line) + "\n", end="", file=sys.stderr, flush=True)  # one write

    def warn(self, line: str) -> None:
        self.say(f"warning: {line}")

    def error(self, line: str) -> None:
        self.end_bar()
        self.say(f"error: {line}")

    def result(self, text: str) -> None:
        self.end_bar()
        with contextlib.suppress(OSError):
            print(printable(text), flush=True)

    def start_bar(self, progress: Callable[[], Progress]) -> None:
        if not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
            return
        from rich.console import Console as Terminal
        from rich.live import Live

        self._live = Live(
            console=Terminal(file=sys.stderr),
            get_renderable=lambda: _bar(progress()),
            refresh_per_second=2,
            transient=True,
        )
        self._live.start()
        self._live.console.show_cursor()  # a KILL would leave it hidden

    def end_bar(self) -> None:
        with self._mutex, contextlib.suppress(OSError):
            live, self._live = self._live, None
            if live:
                live.stop()


def _bar(progress: Progress) -> "RenderableType":
    from rich.progress_bar import ProgressBar
    from rich.table import Table
    from rich.text import Text

    if progress.left is not None:
        share = progress.spent / (progress.spent + max(progress.left, 0))
    else:
        share = progress.done / (progress.total or progress.done + 1)
    line = Table.grid(padding=(0, 2))
    caption = Text(printable(f"{progress.position()}  {progress.outlook()}"))
    line.add_row(ProgressBar(total=1, completed=share, width=24), caption)
    return line
