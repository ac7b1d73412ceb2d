"""The round that a sweep of commands holds, and the state that all of its threads share."""

import dataclasses
import math
import os
import secrets
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from snakesweep.drivers.backends.backend import (
    Site,
)
from snakesweep.drivers.backends.crowding import CrowdingWatch
from snakesweep.drivers.commands.turns import MachineTurns
from snakesweep.drivers.round.opening import claim_round
from snakesweep.drivers.round.timetable import Clock, Timetable
from snakesweep.errors import SweepError, explain
from snakesweep.report.console import Console
from snakesweep.report.refresher import Cost
from snakesweep.settings.conda import activate
from snakesweep.settings.model import Settings
from snakesweep.store import liveness


class LiveRound:
    """Making one claims the round. `closing_cost` estimates the time that the reports take."""

    def __init__(
        self, settings: Settings, site: Site, clock: Clock, closing_cost: Callable[[], Cost]
    ) -> None:
        self.site, self.clock, self.console = site, clock, Console()
        self.times = Timetable(settings, clock, closing_cost)
        #: Names this invocation in the paths of its markers.
        self.token = secrets.token_hex(5)
        #: Why the exit status is not 0.
        self.failure: str | None = None
        self.closed = threading.Event()
        #: The one lock around the planner, the queue and the round's files.
        self.changed = threading.Condition()
        if settings.conda:
            left = (self.times.elapse or math.inf) - clock.spent() - settings.margin
            environment = activate(settings.conda, settings.workdir, left, self.console.say)
            settings = dataclasses.replace(settings, environment=environment)
        self.found, self.lock_descriptor = claim_round(settings)
        self.round, self.settings = self.found.round, self.found.settings
        self.heartbeat = liveness.Heartbeat(self.round)
        self.crowding = CrowdingWatch(site.slots) if site.can_crowd(settings) else None
        self.turns = MachineTurns(settings, site, self.crowding)

    @property
    def stopping(self) -> bool:
        return self.times.is_halted

    def stop(self, failure: str | None, within: float = math.inf) -> None:
        """Launch nothing more, and close `within` seconds. The first failure is the one shown."""
        self.failure = self.failure or failure
        self.times.halt(within)

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """Hold the lock. A fault ends the sweep, with a message rather than a traceback."""
        with self.changed:
            try:
                yield
            except (SweepError, OSError) as error:
                self.stop(explain(error))
            finally:
                self.changed.notify_all()

    def compute(self, work: Callable[[], object]) -> None:
        """Do slow work of our own, such as fitting a model, when it disturbs no exclusive run."""
        with self.turns.own_work():
            if not self.stopping:
                work()

    def release(self) -> None:
        if self.crowding:
            self.crowding.stop()
        self.heartbeat.stop()
        os.close(self.lock_descriptor)
