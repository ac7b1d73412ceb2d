"""A live round's dealings with the incumbent: offering its winner, and judging the earlier one."""

import dataclasses
from collections.abc import Callable, Iterable

from snakesweep.analysis.last_winner import texts_of
from snakesweep.drivers.round.file_watch import FileWatch
from snakesweep.drivers.round.resume import Resumption
from snakesweep.drivers.round.selection import is_allowed
from snakesweep.errors import SweepError
from snakesweep.model.config import Config
from snakesweep.model.plan import CONFIRM
from snakesweep.search.standings import Standings
from snakesweep.settings.recipe import Recipe
from snakesweep.settings.template import BUILT_IN, PER_INSTANCE, placeholders, variables
from snakesweep.stats.claims.judgement import Judgement
from snakesweep.stats.fold import Summary
from snakesweep.store.candidate import candidate, is_same_run
from snakesweep.store.files import Json
from snakesweep.store.incumbent import Incumbent
from snakesweep.store.info import RoundInfo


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
        if self._earlier and (config := self.earlier_config):
            source = {"sweep": self._earlier["source_sweep"], "id": self._earlier["id"]}
            info.last_winner = source | {"as": config.id, "params": texts_of(config)}

    def is_due(self) -> bool:
        """Whether there may be something new to offer, or the incumbent has been deleted."""
        best = self._standings.best
        is_lost = best is not None and not self.incumbent.path.exists()
        return best is not self._offered or is_lost or bool(self._standings.failed_later)

    def offer(self) -> None:
        standings = self._standings
        self._offered, judgement = standings.best, Judgement(standings.evidence())
        is_judged = bool(standings.later or standings.policy.objective.suite)
        best = judgement.winner if is_judged else standings.best
        record = best and self._record(best)
        backing = standings.rows
        if is_judged or standings.policy.excluded:  # only the winner can hold the title
            backing = {best.id: best} if best else {}
        has_lost = False
        if record and standings.later and judgement.is_confirmed:
            record["confirmed"] = True
            has_lost = self._has_earlier_lost(judgement)
        beaten = self._earlier if record and (self._gives_way or has_lost) else None
        self.incumbent.update(record, backing, beaten)

    def _has_earlier_lost(self, judgement: Judgement) -> bool:
        """Whether this round's winner replaces the earlier incumbent, whatever their figures.

        It does if the two have met in this round. If they cannot meet, it does only in a round with
        a baseline whose settings let it replace a stale result.
        """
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


def earlier_config(found: Resumption, incumbent: Incumbent, record: Json) -> Config | None:
    """An earlier incumbent as a config of this round; None if this round cannot run it.

    It is one of this round's configs if that is the same, and else is named after its round.
    """
    try:
        source = incumbent.round_of(record)
        info = source.info() if source else None
        config = source.configs().get(record["id"]) if source and info else None
    except (SweepError, OSError):
        return None
    if not info or not config or info.uid != record.get("source_uid"):
        return None
    if not is_allowed(found.settings, config.params):
        return None
    then, now = Recipe.from_json(info.recipe), found.settings.recipe
    if (
        dataclasses.replace(
            then, args=now.args, check=now.check, conditional=now.conditional, defaults=now.defaults
        )
        != now
    ):
        return None
    if now.revision and now.commit(config) not in map(now.commit, found.configs.values()):
        return None  # a commit that is no longer asked about
    if (then.args, then.defaults) != (
        now.args,
        now.defaults,
    ):  # its args column must do, and no other template may need a value
        others = [w for name, words in now.templates.items() if name != "args" for w in words]
        if (placeholders(others) - {*BUILT_IN, *PER_INSTANCE}) & set(config.params or ()):
            return None
        if variables(then.args or ()):  # the column does not hold their values
            return None
        config = config._replace(params=None)

    def is_same(other: Config) -> bool:
        columns = ["ranks", "omp", "args"]
        if not now.command or "bin" in now.names:
            columns.append("bin")
        same_params = not (config.params and other.params) or config.params == other.params
        return same_params and all(getattr(config, c) == getattr(other, c) for c in columns)

    was_guest = ":" in config.id and config.id in info.retired
    name = config.id if was_guest else f"{record['source_sweep']}:{config.id}"
    guest = config._replace(id=name, line=0)
    return next(filter(is_same, found.configs.values()), guest)
