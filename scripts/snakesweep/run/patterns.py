"""Finding the last match of a pattern in a program's output, in bounded time."""

import contextlib
import re
import signal
from collections.abc import Callable, Iterator

from snakesweep import limits

#: This many characters stay before a match, for `^`, look-behinds and a heading with a unit.
CONTEXT = 1024


class TooSlow(Exception):
    pass


def _give_up(_signal: int, _frame: object) -> None:
    raise TooSlow


@contextlib.contextmanager
def cpu_limit(seconds: float) -> Iterator[None]:
    """Interrupt the block, even inside `re`, once it has used this much CPU time."""
    before = signal.signal(signal.SIGVTALRM, _give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


class LastMatch:
    """The last match of a pattern in a text that arrives in blocks."""

    def __init__(self, pattern: str, read: Callable[[re.Match[str]], str]) -> None:
        self._read = read
        self._pattern = re.compile(pattern, re.MULTILINE)
        self._text = ""
        self._start = 0
        self._last: str | None = None

    def feed(self, block: str) -> None:
        self._text += block
        settled = len(self._text) - limits.MATCH_LENGTH
        if settled > limits.MATCH_LENGTH:
            self._search(settled)
            cut = settled - CONTEXT
            self._text, self._start = self._text[cut:], max(self._start, settled) - cut

    def last(self) -> str | None:
        self._search(len(self._text) + 1)
        return self._last

    def _search(self, before: int) -> None:
        last = None
        for match in self._pattern.finditer(self._text, self._start):
            if match.start() >= before:
                break
            last = match
        if last:
            self._last, self._start = self._read(last), last.end()


class BoundedMatch(LastMatch):
    """The last match of a user's pattern, given up if it takes too long. Main thread only."""

    gave_up = False

    def _search(self, before: int) -> None:
        if self.gave_up:
            return
        try:
            with cpu_limit(limits.MATCH_SECONDS):
                super()._search(before)
        except TooSlow:
            self.gave_up, self._last = True, None
