"""A live round's dealings with the incumbent: offering its winner, and judging the earlier one."""

from collections.abc import Callable, Iterable

from snakesweep.claims.judgement import Judgement
from snakesweep.ledger.candidate import candidate, is_same_run
from snakesweep.ledger.files import Json
from snakesweep.ledger.incumbent import Incumbent
from snakesweep.ledger.info import RoundInfo
from snakesweep.planning.standings import Standings
from snakesweep.records.plan import CONFIRM
from snakesweep.rounds.changes import FileWatch
from snakesweep.rounds.earlier import earlier_config
from snakesweep.rounds.resume import Resumption
from snakesweep.rounds.selection import is_allowed
from snakesweep.statistics.summary import Summary


class IncumbentKeeper:
    def __init__(
        self,
        found: Resumption,
        info: RoundInfo,
        standings: Standings,
        watch: FileWatch,
        warn: Callable[[str], None],
    ) -> None:
        self._round, self._settings, self._info = found.round, found.settings, info
        self._standings, self._watch, self._warn = standings, watch, warn
        objective = found.settings.objective
        self.incumbent = Incumbent(
            found.settings.state, objective, found.round, info.uid, warn, info.terms
        )
        self._offered: Summary | None = None
        self._earlier: Json | None = None
        self._gives_way = False
        self.earlier_config = None
        self.offer()
        self._earlier = self.incumbent.earlier()
        if self._earlier and self._is_excluded(self._earlier):
            self._gives_way = True
        elif self._earlier and found.settings.confirm:
            self.earlier_config = earlier_config(found, self.incumbent, self._earlier)

    def is_due(self) -> bool:
        """Whether there may be something new to offer, or the incumbent has been deleted."""
        best = self._standings.best
        is_lost = best is not None and not self.incumbent.path.exists()
        return best is not self._offered or is_lost or bool(self._standings.failed_later)

    def offer(self) -> None:
        standings = self._standings
        self._offered, judgement = standings.best, Judgement(standings.evidence())
        best = judgement.winner if standings.later else standings.best
        record = best and self._record(best)
        backing = standings.rows
        if standings.later or standings.policy.excluded:  # only the winner can hold the title
            backing = {best.id: best} if best else {}
        has_lost = False
        if record and standings.later and judgement.is_confirmed:
            record["confirmed"] = True
            has_lost = self._has_earlier_lost(judgement)
        beaten = self._earlier if record and (self._gives_way or has_lost) else None
        self.incumbent.update(record, backing, beaten)

    def _has_earlier_lost(self, judgement: Judgement) -> bool:
        """It has if it took part in this round; or if this round's advice leaves it no place."""
        if not (rival := self.earlier_config):
            return bool(self._standings.policy.baseline) and self._settings.replaces_stale
        return rival.id in self._standings.rows or bool(judgement.evidence.runs(rival.id, CONFIRM))

    def _is_excluded(self, record: Json) -> bool:
        params = record.get("params", {}).items()
        values = {name: tuple(v) if isinstance(v, list) else str(v) for name, v in params}
        return not is_allowed(self._settings, values)

    def check_files(self, labels: Iterable[str]) -> None:
        """Find out whether the earlier incumbent was measured on other files than `labels`."""
        record = self._earlier
        if not record or "fingerprints" not in record:
            return
        differing = self._watch.differing_file(record, [*labels, *self._watch.declared])
        self.incumbent.mark_stale(record, bool(differing))
        if not differing:
            return
        self._gives_way |= self._settings.replaces_stale
        fate = (
            "It gives way to this round's best"
            if self._gives_way
            else "It stays until it is beaten; to start afresh, set both 'state' and 'sweep_out' "
            "to new folders"
        )
        self._warn(
            f"the incumbent ({record['source_sweep']}, id {record['id']}) is stale: it was "
            f"measured on another program or input ({differing} differs). {fate}"
        )
        self.offer()

    def refute(self, row: Summary) -> None:
        """An earlier round's winner has just given a wrong answer, most likely to a new check."""
        record = self.incumbent.read()
        if not record or self.incumbent.is_from_here(record):
            return
        if is_same_run(record, self._record(row)) and not self._watch.differing_file(record):
            self._warn(
                f"the incumbent ({record['source_sweep']}, id {record['id']}) is incorrect in this "
                f"round, so no result of {record['source_sweep']} can be the incumbent any more"
            )
            self.incumbent.refute(record)
            self.offer()

    def _record(self, row: Summary) -> Json:
        config = self._standings.configs[row.id]
        return candidate(self._round, self._info, config, row, self._settings.objective)
