"""Spreading each config's runs in time, among those of a few other configs."""

import math
import random
from collections import deque
from collections.abc import Collection

#: This many configs take turns, or two for each slot.
_WINDOW = 8


class Turns:
    """In each pass, every active config gets one run, in random order, and a few new ones join.

    They join bit by bit, so that they also finish bit by bit and rows keep coming.
    """

    def __init__(self, seed: int, slots: int) -> None:
        self._rng, self._window = random.Random(seed), max(_WINDOW, 2 * slots)
        #: The ids whose turn is still to come in this pass. None stands for a new config.
        self._pass: deque[str | None] = deque()
        self._last = ""

    def __bool__(self) -> bool:
        return bool(self._pass)

    def next(self) -> str | None:
        return self._pass.popleft()

    def note_taken(self, config_id: str) -> None:
        self._last = config_id

    def put_back(self, turn: str | None) -> None:
        self._pass.appendleft(turn)

    def new_pass(self, active: Collection[str], runs_each: int, are_more_to_come: bool) -> None:
        if len(active) == 2 and not are_more_to_come:
            # As A B, B A, each follows each equally often.
            self._pass.extend(sorted(active, key=lambda name: name != self._last))
            return
        joining = min(max(math.ceil(self._window / runs_each), 2), self._window - len(active))
        turns: list[str | None] = [*active, *[None] * joining]
        self._rng.shuffle(turns)
        self._pass.extend(turns)
        if turns and turns[0] == self._last:  # never twice in a row
            self._pass.rotate(-1)
