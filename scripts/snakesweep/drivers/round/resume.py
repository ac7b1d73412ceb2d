"""Which round these settings belong to, and what is in it already. Nothing is written here."""

import contextlib
import dataclasses
import functools
import random
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from snakesweep.drivers.round import compatibility
from snakesweep.drivers.round.freezing import Frozen
from snakesweep.drivers.round.rereading import Rereading
from snakesweep.drivers.round.round_instances import RoundInstances
from snakesweep.drivers.round.selection import Selection, draw_signature, is_allowed, select_configs
from snakesweep.errors import SweepError
from snakesweep.model.config import Config, as_text
from snakesweep.model.confirmation import Confirmation
from snakesweep.model.objective import objective_named
from snakesweep.model.plan import SEARCH, Standing
from snakesweep.model.run import CAPPED, Run, check_figures
from snakesweep.search.policy import Policy, Simplify
from snakesweep.search.standings import Standings
from snakesweep.settings.model import Settings
from snakesweep.stats.suite import SuiteFigures
from snakesweep.store.files import ends_torn
from snakesweep.store.fingerprint import Fingerprints, changed_variable
from snakesweep.store.info import RoundInfo
from snakesweep.store.results_csv import Decision, read_decisions, read_results
from snakesweep.store.round import Round, latest_round, next_round
from snakesweep.store.snapshots import Scan

#: A space counts as a few floats if it has at most this many parameters,
_FEW_NUMBERS = 24
#: and each has more than this many values.
_FEW_VALUES = 100


@dataclass
class Resumption:
    """The round that the settings lead to, and what it holds. A new round holds nothing."""

    settings: Settings
    round: Round
    selection: Selection
    fingerprints: Fingerprints
    #: Why the latest round is not the one, if there is a latest.
    reason: str | None = None
    #: The rest describes a round that is being resumed.
    info: RoundInfo = field(default_factory=RoundInfo)
    #: Measured configs that the settings no longer ask for. They stay in the round.
    retired: list[Config] = field(default_factory=list)
    scan: Scan = field(default_factory=lambda: Scan([], [], [], True))
    decisions: dict[str, Decision] = field(default_factory=dict)
    torn_lines: int = 0
    confirmation: Confirmation | None = None

    @property
    def configs(self) -> dict[str, Config]:
        return {config.id: config for config in (*self.selection.configs, *self.retired)}

    @cached_property
    def excluded(self) -> frozenset[str]:
        """The ids of the measured configs that today's space and constraints do not allow."""
        return frozenset(c.id for c in self.retired if not is_allowed(self.settings, c.params))

    @property
    def interleaved(self) -> bool:
        """Whether all of the round's runs are interleaved, those of earlier invocations too."""
        return self.settings.interleaved and (self.info.interleaved or not self.scan.runs)

    @property
    def run_seed(self) -> int:
        """Runs on one instance and repetition are paired, so they keep one `{seed}` for good."""
        return self.info.run_seed if self.info else self.settings.seed

    @cached_property
    def frozen(self) -> Frozen:
        return Frozen(self.settings, self.round)

    @cached_property
    def instances(self) -> RoundInstances:
        measured = (run.instance for run in self.scan.runs)
        return RoundInstances(
            self.settings,
            self.round if self.info else None,
            measured,
            self.fingerprints,
            self.run_seed,
        )

    def queue(self) -> list[Config]:
        """The configs to search, in the order in which they start."""
        configs = list(self.selection.configs)
        fixed = 1 if self.selection.baseline else 0  # the baseline stays first
        if self.settings.interleaved and self.settings.space is None:
            rest = configs[fixed:]
            random.Random(self.settings.seed).shuffle(rest)
            configs[fixed:] = rest
        return configs

    def runs_made(self) -> int:
        """In all invocations so far, with those that were stopped or have been made again."""
        if not self.info:
            return 0
        return (
            len(self.scan.runs) + self.round.snapshots.count_attempts() + len(self.round.stopped())
        )

    def later_runs_to_retry(self) -> list[Run]:
        later = (run for run in self.scan.runs if run.stage != SEARCH)
        return [run for run in later if run.status(self.settings.objective) in self.settings.retry]

    def standings(self) -> Standings:
        """The rows as they stand, less the runs that are to be measured again."""
        settings = self.settings
        policy = self._policy()
        races_on = (
            settings.race or settings.per_instance
        ) and self.info.objective == settings.objective.name
        races_on &= self.info.require == [one.text for one in settings.objective.limits]
        decisions = {
            one.id: one
            for one in self.decisions.values()
            if one.standing is not Standing.RACED
            or (races_on and (one.id not in policy.exempt or settings.instances))
        }
        configs = self.configs
        retried = {run.name for run in self.later_runs_to_retry()}
        runs = (run for run in self.scan.runs if run.id in configs and run.name not in retried)
        standings = Standings(policy, configs.values(), runs)
        if self.info and self.info.levels[-1:] == policy.levels[-1:]:
            for run in self.round.stopped():
                if run.id in configs:
                    standings.add(run)
        standings.restore(decisions)
        if (record := self.confirmation) and not retried:
            is_current = record.basis == standings.basis()
            standings.confirmation = record if is_current else record.outdated()
        for run in self._search_runs_to_redo(policy):
            standings.forget(run)
        return standings

    def _policy(self) -> Policy:
        settings = self.settings
        spared = {one.id for one in self._retried_rows()}
        return Policy(
            settings.objective,
            settings.budget,
            settings.timeout,
            fill=settings.cutoff == "fill",
            race=settings.race,
            interleaved=settings.interleaved,
            seed=settings.seed,
            max_runs=settings.max_runs,
            baseline=self.selection.baseline,
            baseline_first=bool(settings.agree or settings.objective.suite),
            confirm=settings.confirm,
            simplify=_simplify(settings),
            instances=self.instances.searched or ("",),
            test_instances=self.instances.held_out,
            levels=settings.recipe.levels,
            space=settings.space,
            excluded=self.excluded,
            exempt=frozenset(spared | {self.selection.baseline or ""}),
        )

    def _retried_rows(self) -> list[Decision]:
        return [one for one in self.decisions.values() if one.status in self.settings.retry]

    def _search_runs_to_redo(self, policy: Policy) -> Iterator[Run]:
        """Those that `retry` names, and those that were capped and may no longer be."""
        retry = self.settings.retry
        again = retry if policy.caps else retry | {"capped"}
        # A retry means the notes that the user saw, which the last objective gave.
        seen_as = objective_named(self.info.objective or self.settings.objective.name)
        wanted = self.configs.keys() - {config.id for config in self.retired}
        over_limit = {one.id for one in self._retried_rows() if one.standing is Standing.OVER_LIMIT}
        for run in self.scan.runs:
            if run.id not in wanted or run.stage != SEARCH:
                continue
            is_now_exempt = run.outcome == CAPPED and run.id in policy.exempt and not run.instance
            status = run.status(seen_as) if retry else run.outcome
            if is_now_exempt or run.id in over_limit or status in again:
                yield run


def _simplify(settings: Settings) -> Simplify | None:
    """How the winner is simplified, if it is.

    A few floats are as easy to ship changed as unchanged, so by default no gain is given up there.
    """
    if not settings.simplifies or not (space := settings.space):
        return None
    is_numeric = len(space.parameters) <= _FEW_NUMBERS and all(
        one.size > _FEW_VALUES for one in space.parameters
    )
    make = functools.partial(settings.recipe.generate, settings.defaults)
    is_asked = "simplify" in settings.given
    return Simplify(make, is_numeric and not is_asked, is_asked)


def round_to_resume(settings: Settings) -> Round | None:
    if settings.round == "new":
        return None
    if settings.round is None:
        return latest_round(settings.sweep_out)
    named = Round(settings.sweep_out / settings.round)
    return named if named.path.exists() else None


def find_round(settings: Settings, resumable: Round | None, live: bool = False) -> Resumption:
    """`resumable` if the settings fit it, and else a new round.

    `live` says that another sweep is at work in `resumable`.
    """
    reason = None
    # A kill while it was freezing leaves a round with nothing but copies.
    if resumable and any(p.name[0] != "." and p.name != "frozen" for p in resumable.path.iterdir()):
        found = _resumed(settings, resumable, live)
        if isinstance(found, Resumption):
            return found
        if settings.round:
            raise SweepError(
                f"cannot go on in {resumable.name}: {found}. Name another 'round', or round=new."
            )
        reason, resumable = f"{resumable.name} cannot go on: {found}", None
    if resumable is None:
        named = settings.round not in (None, "new")
        out = settings.sweep_out
        resumable = Round(out / str(settings.round)) if named else next_round(out)
    selection = select_configs(settings, {})
    return Resumption(settings, resumable, selection, Fingerprints(settings.workdir), reason)


def _resumed(settings: Settings, round_: Round, live: bool) -> Resumption | str:
    """What this round holds, or the reason why the settings do not fit it."""
    info = round_.info()
    if not info:
        return "it has no readable round.json, so it is runledger's or damaged"
    earlier: dict[str, Config] = {}
    with contextlib.suppress(SweepError):
        earlier = round_.configs()
    scan = round_.snapshots.scan()
    folders = (round_.snapshots.path / run.name for run in scan.runs)
    reread = Rereading(settings.recipe.measure, folders)
    info.units.update(reread.units)
    level = settings.recipe.last_level
    runs = (reread.with_units(run.under(level)).in_units(info.units) for run in scan.runs)
    scan = scan._replace(runs=SuiteFigures(settings.objective).of_all(runs))
    measured = {run.id for run in scan.runs} | (earlier.keys() if live else set())
    if not measured and not live:  # nothing to stay true to
        selection = select_configs(settings, {})
        return Resumption(settings, round_, selection, Fingerprints(settings.workdir), scan=scan)

    settings = dataclasses.replace(settings, table_defaults=info.table_defaults)
    used = settings.recipe.variables
    if name := changed_variable({n: digest for n, digest in info.variables.items() if n in used}):
        return f"the value of ${name} changed"
    watched = info.files | info.data
    fingerprints = Fingerprints(settings.workdir, watched)
    # A sweep that was killed goes on with its copies, whatever has become of their originals.
    keeps_copies = settings.round or info.status in ("running", "interrupted")
    if not (settings.freeze and keeps_copies) and (
        reason := compatibility.changed_file(info.frozen, fingerprints, False)
    ):
        return reason
    fingerprints.located = Frozen(settings, round_).located
    old, new = info.meaning, compatibility.meaning_of(settings, fingerprints)
    if reason := compatibility.changed_setting(old, new, scan.runs):
        return reason
    if reread.conflict:
        return reread.conflict
    selection = select_configs(settings, earlier, _kept(settings, info, earlier, measured))
    now = {config.id: config for config in selection.configs}
    if lost := measured - earlier.keys():
        return f"its configs.tsv no longer says what id {min(lost)} was"
    pairs = ((c, now.get(c.id, c)) for c in earlier.values() if c.id in measured)
    retrying = "missing-bin" in settings.retry
    reason = compatibility.changed_config(old, new, pairs)
    if reason := reason or compatibility.changed_file(watched, fingerprints, retrying):
        return reason
    retired = [c for c in earlier.values() if c.id in measured and c.id not in now]
    if (name := settings.recipe.revision) and settings.space and not settings.round:
        revisions = settings.space.parameters[settings.space.names.index(name)].values
        used_revisions = {as_text(c.params[name]) for c in retired if c.params and name in c.params}
        if gone := used_revisions - set(revisions):
            return f"it measured {min(gone)}, which is no longer one of the revisions"
    found = Resumption(settings, round_, selection, fingerprints, None, info, retired, scan)
    if reason := found.instances.conflict():
        return reason
    check_figures(scan.runs, settings.objective)
    found.confirmation = round_.confirmation()
    if info.levels[-1:] != settings.recipe.levels[-1:]:  # all was decided at another last level
        found.confirmation = None
        return found
    found.decisions = read_decisions(round_.decisions_jsonl)
    if found.decisions:
        found.torn_lines = ends_torn(round_.results_csv)
        return found
    with contextlib.suppress(SweepError):  # a round without that file has them in results.csv
        rows, found.torn_lines = read_results(round_.results_csv)
        found.decisions = {row.id: Decision.of(row) for row in rows.values()}
    return found


def _kept(
    settings: Settings, info: RoundInfo, earlier: dict[str, Config], measured: set[str]
) -> list[Config]:
    """The round's generated configs from which the draw goes on."""
    if info.draw == draw_signature(settings):
        retired = set(info.retired)
        return [config for config in earlier.values() if config.id not in retired]
    space = settings.space
    if space is None or not settings.adaptive:
        return []
    # A search counts whatever has been measured inside its space.
    return [
        config
        for config in earlier.values()
        if config.id in measured and config.id[0] != "s" and space.contains(config.params or {})
    ]
