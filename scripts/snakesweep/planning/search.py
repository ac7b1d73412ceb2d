"""The search stage: each config gets its repetitions, unless racing or the cutoff ends it."""

import itertools
from collections import deque
from collections.abc import Iterable, Iterator

from snakesweep.planning import racing
from snakesweep.planning.cutoff import Cutoff
from snakesweep.planning.in_flight import Batch
from snakesweep.planning.interleaving import Turns
from snakesweep.planning.postponing import Postponed
from snakesweep.planning.sampler import Sampler
from snakesweep.planning.search_times import SearchTimes
from snakesweep.planning.stage import Context, Permit, Proposal
from snakesweep.records.config import Config
from snakesweep.records.plan import PlannedRun

#: A batch holds at most this many runs, so that a cutoff leaves few jobs to drain.
_BATCH_RUNS = 16
#: An adaptive search tries this many configs once before it repeats any: the first may be slow.
_SCOUTED = 6


class SearchStage:
    def __init__(
        self, context: Context, configs: Iterable[Config], sampler: Sampler | None = None
    ) -> None:
        self._context, self._sampler = context, sampler
        self._standings, self._policy = context.standings, context.standings.policy
        self._race = racing.Race(self._standings)
        self._turns = Turns(self._policy.seed, context.slots)
        self._postponed = Postponed(context)
        self._times = SearchTimes(context, self._race, self._postponed, self._is_adaptive())
        self.cutoff: Cutoff | None = None
        #: Not yet admitted.
        self.queue: deque[Config] = deque()
        #: Admitted and without a final row.
        self._active: dict[str, Config] = {}
        #: Of those, the ones not yet put to the cutoff test.
        self._untested: dict[str, Config] = {}
        for config in configs:
            row = self._standings.rows.get(config.id)
            status = row.status if row and config.id in self._standings.runs else None
            if status in ("raced", "capped") or (
                status == "over-limit" and self._race.is_beaten(config.id)
            ):
                self._race.note_dropped(config.id)
            elif not self._standings.is_complete(config):
                self.queue.append(config)
        self._reopen()

    @property
    def finished(self) -> bool:
        if self._postponed.waiting or self._active.keys() - self._context.withdrawn:
            return False
        return self.cutoff is not None or not (self._has_new_configs() or self._race.due_again())

    def reserve(self) -> float:
        return 0.0

    def propose(self, spent: float, room: int) -> Proposal:
        proposal = Proposal()
        self._postponed.note_time(spent)
        for config_id in self._context.withdrawn & self._active.keys():
            self._deactivate(config_id)
        for config in [] if self._policy.interleaved else list(self._active.values()):
            room -= self._continue(config, spent, room, proposal)
        if self._race.bar_has_fallen() or not (self._active or self._has_new_configs()):
            self._reopen()
        if self._policy.interleaved:
            self._take_turns(spent, room, proposal)
        else:
            while room > 0 and (started := self._start_next(spent, room, proposal)):
                room -= self._continue(started, spent, room, proposal)
        if not self.cutoff:
            proposal.upcoming = list(itertools.islice(self.queue, self._context.slots))
        return proposal

    def permit(self, run: PlannedRun, spent: float) -> Permit | None:
        """The cutoff tests configs in order, each one once."""
        config = self._standings.configs[run.config_id]
        while config.id in self._untested:
            first = next(iter(self._untested.values()))
            if self._passes_cutoff(first, spent):
                del self._untested[first.id]
            else:
                for config_id in list(self._untested):
                    self._deactivate(config_id)
        if config.id not in self._active or self._standings.given_up(config.id):
            return None
        seconds = self._times.of_run() if run.instance else self._estimate(config)
        return Permit(self._times.cap_of(config), self._context.deadline.end - seconds)

    def observe(self, batch: Batch) -> None:
        standings, config_id = self._standings, batch.config_id
        for run in filter(None, map(standings.result, batch.runs)):
            self._postponed.note_run(run.busy * batch.width)
        if self._context.in_flight.count(config_id) or config_id not in standings.runs:
            return
        if standings.is_complete(standings.configs[config_id]):
            self._deactivate(config_id)
            if racing.capped_run(standings, config_id):
                self._race.note_dropped(config_id)
            standings.decide(standings.summary(config_id))
        elif config_id in standings.rows and not standings.summary(config_id).correct:
            # An earlier row must not stay correct once a further repetition has failed.
            standings.decide(standings.summary(config_id))

    def cut_off(self, spent: float, config_id: str | None = None) -> None:
        waiting = (config.id for config in itertools.chain(self._active.values(), self.queue))
        name = config_id or next(waiting, "(the next)")
        config = self._standings.configs.get(name)
        estimate = self._estimate(config) if config else self._times.of_run()
        self.cutoff = self.cutoff or self._context.deadline.cutoff(name, spent, estimate)

    def _take_turns(self, spent: float, room: int, proposal: Proposal) -> None:
        """Until the room is full, or a whole pass has had nothing to admit."""
        room_at_pass = None
        while room > 0 and (self._turns or room != room_at_pass):
            if not self._turns:
                room_at_pass = room
                self._new_pass()
            turn = self._turns.next()
            if turn:
                config = self._active.get(turn)
            else:
                config = self._resume_next(spent) or self._start_next(spent, room, proposal)
            if config:
                self._turns.note_taken(config.id)
                room -= self._continue(config, spent, room, proposal)
                if config.id not in self._active:  # its place is free for the next pass
                    room_at_pass = None
            elif not turn and (proposal.computation or self._awaits_build()):
                self._turns.put_back(turn)
                return

    def _new_pass(self) -> None:
        due = [name for name, config in self._active.items() if any(self._due(config))]
        known = itertools.chain(self._active.values(), itertools.islice(self.queue, 1))
        self._turns.new_pass(due, max(map(self._standings.runs_wanted, known), default=1))

    def _awaits_build(self) -> bool:
        """Else the active configs would use up their repetitions back to back meanwhile."""
        return bool(self.queue and not self.cutoff and not self._context.is_built(self.queue[0]))

    def _resume_next(self, spent: float) -> Config | None:
        """The best postponed config, if it is to go before a new one."""
        postponed, deadline = self._postponed, self._context.deadline
        for config in list(postponed.waiting.values()):
            if self._race.is_beaten(config.id):
                self._drop(postponed.waiting.pop(config.id))
        while leader := postponed.leader():
            # With room for one more new config.
            needed = postponed.owed(spent) + self._estimate(leader) + self._times.of_run()
            may_wait = self._may_postpone() and deadline.fits(spent, needed)
            if may_wait and not postponed.leader_is_due(spent):
                break
            ahead = postponed.load(self._active.values(), spent)
            fits = deadline.fits(spent, ahead + postponed.seconds(leader, spent))
            if self._active and not fits:
                break
            postponed.resume(leader, spent)
            if fits:
                self._active[leader.id] = leader
                return leader
            self.cut_off(spent, leader.id)
        return None

    def _may_postpone(self) -> bool:
        return self._is_timed_search() and bool(self._standings.best)

    def _is_timed_search(self) -> bool:
        """Whether new configs compete with repetitions for the time."""
        timed = self._context.deadline.elapse is not None and not self.cutoff
        searching = self._is_adaptive() and self._has_new_configs()
        return timed and searching and self._policy.interleaved and self._policy.race

    def _start_next(self, spent: float, room: int, proposal: Proposal) -> Config | None:
        while not self.cutoff and self._refill(spent, room, proposal):
            config = self.queue[0]
            if self._race.is_beaten(config.id):
                self._drop(self.queue.popleft())
                continue
            # Snakemake would start a narrow job before a wider one that is ahead of it.
            overtakes = self._context.width(config) < self._context.in_flight.widest_waiting()
            if self._may_fit_later(config, spent):
                break
            fits = self._passes_cutoff(config, spent)
            # With instances, a config is much work to begin before any run has been timed.
            too_soon = (
                self._policy.objective.aggregate and self._active and not self._standings.runs
            )
            if not fits or overtakes or too_soon or not self._context.is_built(config):
                break
            self._active[config.id] = self._untested[config.id] = self.queue.popleft()
            return config
        return None

    def _may_fit_later(self, config: Config, spent: float) -> bool:
        """The cutoff is final, and racing may yet drop the configs that are in this one's way."""
        in_the_way = self._active.keys() - self._untested.keys()
        if not (self._is_timed_search() and in_the_way):
            return False
        return not self._context.deadline.fits(spent, self._estimate(config))

    def _refill(self, spent: float, room: int, proposal: Proposal) -> bool:
        if not self.queue and self._sampler and not self._sampler.exhausted:
            # One is enough for the cutoff to name when there is no time for any.
            fits = self._context.deadline.fits(spent, self._times.of_run())
            proposal.computation = (
                self._sampler.prepare(room, self._standings, {}) if fits else None
            )
            for config in [] if proposal.computation else self._sampler.take(room if fits else 1):
                self._standings.add_config(config)
                self.queue.append(config)
        return bool(self.queue)

    def _due(self, config: Config) -> Iterator[PlannedRun]:
        in_flight = self._context.in_flight
        return (run for run in self._standings.missing(config) if run not in in_flight)

    def _continue(self, config: Config, spent: float, room: int, proposal: Proposal) -> int:
        """Admit what is due of an active config. Returns the slots taken."""
        in_flight = self._context.in_flight
        due = self._due(config)
        if self._policy.races(config.id):
            if in_flight.count(config.id) or self._must_wait(config, spent):
                return 0
            if self._race.is_beaten(config.id):
                self._drop(config)
                return 0
            if self._may_postpone() and self._promise(config.id) and self._postponed.add(config):
                self._deactivate(config.id)
                return 0
        if self._policy.races(config.id) or self._policy.interleaved:
            due = itertools.islice(due, 1)
        taken = 0
        while taken < room and (runs := list(itertools.islice(due, _BATCH_RUNS))):
            taken += self._context.admit(proposal, runs)
        return taken

    def _must_wait(self, config: Config, spent: float) -> bool:
        """Until one config is finished, only the most promising one is repeated."""
        if self._standings.best or config.id in self._untested or not self._promise(config.id):
            return False
        scouting = self._is_adaptive() and self._has_new_configs() and not self.cutoff
        scouting = scouting and len(self._standings.runs) < _SCOUTED
        scouting = scouting and not (self.queue and self._may_fit_later(self.queue[0], spent))
        if scouting and self._context.deadline.fits(spent, 2 * config.rep * self._times.of_run()):
            return True
        tried = [name for name in self._active if name not in self._untested]
        return config.id != max(tried, key=self._promise)

    def _promise(self, config_id: str) -> tuple[float, ...]:
        """Larger is better, and one within the limits comes first. Empty if nothing is known."""
        if config_id not in self._standings.runs:
            return ()
        own, sign = self._standings.summary(config_id), self._policy.objective.sign
        return () if own.estimate is None else (own.correct, sign * own.estimate)

    def _passes_cutoff(self, config: Config, spent: float) -> bool:
        if not self._context.deadline.fits(spent, self._estimate(config)):
            self.cutoff = None  # an earlier config in the order takes the place of a later one
            self.cut_off(spent, config.id)
            return False
        return True

    def _estimate(self, config: Config) -> float:
        started = (one for one in self._active.values() if one.id not in self._untested)
        return self._times.of_config(config, started)

    def _is_adaptive(self) -> bool:
        return bool(self._sampler and self._sampler.adaptive)

    def _has_new_configs(self) -> bool:
        return bool(self.queue or (self._sampler and not self._sampler.exhausted))

    def _deactivate(self, config_id: str) -> None:
        self._active.pop(config_id, None)
        self._untested.pop(config_id, None)

    def _drop(self, config: Config) -> None:
        self._deactivate(config.id)
        self._race.note_dropped(config.id)
        self._standings.decide(self._standings.summary(config.id).raced())

    def _reopen(self) -> None:
        for config_id in reversed(self._race.due_again()):
            self._race.reopen(config_id)
            self.queue.appendleft(self._standings.configs[config_id])
