"""A round's content in memory, read without changing anything."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from snakesweep.errors import SweepError
from snakesweep.model.arguments import parameter_columns
from snakesweep.model.config import Config, Params, changed_names, setting_text
from snakesweep.model.confirmation import Confirmation
from snakesweep.model.limit import Limit
from snakesweep.model.objective import Objective, Suite, objective_named
from snakesweep.model.plan import AGREE, SEARCH, Standing
from snakesweep.model.run import Run, check_figures
from snakesweep.stats.claims.evidence import Evidence, basis_of
from snakesweep.stats.claims.judgement import Judgement
from snakesweep.stats.equal_terms import on_equal_terms
from snakesweep.stats.fold import Summary, summarise_cheap, summarise_runs
from snakesweep.stats.noise import Variation
from snakesweep.stats.suite import SuiteFigures
from snakesweep.store import liveness, migration
from snakesweep.store.info import RoundInfo
from snakesweep.store.results_csv import Decision, read_decisions, read_results, result_line, under
from snakesweep.store.round import Round

#: This many configs that have no row yet add their values to the parameters' columns.
_PLANNED = 2_000

#: A space with more parameters than this is wide.
WIDE = 8
Runs = Mapping[str, Sequence[Run]]


@dataclass(frozen=True)
class RoundData:
    round: Round
    #: round.json; empty for a round of runledger's.
    info: RoundInfo
    objective: Objective
    status: str
    configs: Mapping[str, Config]
    #: In the order of results.csv. Each has a config. Estimates compare with each other.
    rows: Mapping[str, Summary]
    #: The search's runs by id, and the runs of the later stages.
    runs: Runs
    later_runs: Sequence[Run] = ()
    confirmation: Confirmation | None = None
    warnings: Sequence[str] = ()
    stopped: Sequence[Run] = ()
    #: By id, those at cheap levels of fidelity.
    cheap_runs: Runs = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not self.objective.aggregate:
            return
        rows = dict(on_equal_terms(self.rows, self.objective, self.info.instances))
        if self.objective.is_time and (timeout := self.info.meaning.get("timeout")):
            most = max(timeout, self.objective.penalty or 0.0)  # no run can count as more
            for name, row in rows.items():
                was_adjusted = row is not self.rows[name]
                if was_adjusted and (row.estimate or 0) > most:
                    rows[name] = row.with_estimate(most, self.objective)
        object.__setattr__(self, "rows", rows)

    @cached_property
    def evidence(self) -> Evidence:
        info = self.info
        done = {run.planned for run in self.all_runs} if self.stopped else set()
        return Evidence(
            self.objective,
            self.rows,
            self.runs,
            [run for run in self.later_runs if run.stage != AGREE],
            self.confirmation,
            baseline=info.baseline,
            instances=info.instances,
            test_instances=info.test_instances,
            stopped=[run for run in self.stopped if run.planned not in done],
            excluded=frozenset(info.excluded),
        )

    @cached_property
    def judgement(self) -> Judgement:
        return Judgement(self.evidence)

    @cached_property
    def is_steady(self) -> bool:
        """Whether there are repetitions, and none has differed."""
        runs = itertools.chain(*self.runs.values(), self.later_runs)
        return Variation(self.objective._replace(limits=()), runs).is_steady

    @property
    def all_runs(self) -> list[Run]:
        return [*itertools.chain(*self.runs.values(), self.later_runs, *self.cheap_runs.values())]

    @property
    def run_count(self) -> int:
        return len(self.all_runs)

    @property
    def is_out_of_runs(self) -> bool:
        """Whether `max_runs` has ended it, so that the same settings would add nothing."""
        return self.status == "cutoff" and self.info.is_out_of_runs

    def runs_of(self, row: Summary) -> Sequence[Run]:
        """The search's runs of a row, at its level of fidelity."""
        if row.level:
            return [run for run in self.cheap_runs[row.id] if run.fidelity == row.level]
        return self.runs.get(row.id, ())

    @cached_property
    def places(self) -> dict[str, int]:
        """By id, each row's place in `rows`, and so in `parameters`."""
        return {name: place for place, name in enumerate(self.rows)}

    def values_of(self, config_id: str) -> Params:
        """A config's parameters. Those of a table's row are read from its arguments."""
        config = self.configs[config_id]
        if config.params is not None:
            return config.params
        if config_id not in self.rows:
            return {}
        place = self.places[config_id]
        return {
            name: "present" if v is True else v
            for name, column in self.parameters.items()
            if (v := column[place]) is not None
        }

    def described(self, config_id: str) -> str:
        """A config in one line. In a wide space: its changes from the baseline, or the winner."""
        config, baseline = self.configs[config_id], self.configs.get(self.info.baseline or "")
        if not baseline and len(config.params or ()) > WIDE and (best := self.best()):
            if best.id == config_id:
                return config.described
            baseline = self.configs[best.id]
        if not (config.params and baseline and baseline.params) or len(config.params) <= WIDE:
            return config.described
        names = (
            name for name in changed_names(baseline.params, config.params) if name in config.params
        )
        return (
            " ".join(setting_text(name, config.params[name]) for name in names) or "(the baseline)"
        )

    def is_partial(self, config_id: str) -> bool:
        """Whether the search has left some instances unmet by this config."""
        met = len(self.rows[config_id].instances) if config_id in self.rows else 0
        return met < self.info.instances

    def best(self) -> Summary | None:
        """The winner. After a confirmation its figures are those of its fresh runs."""
        return self.judgement.winner

    @cached_property
    def parameters(self) -> dict[str, list[Any]]:
        """Each parameter's values as typed: one for each row, then some of unmeasured configs."""
        planned = (config for config in self.configs.values() if config.id not in self.rows)
        measured = (self.configs[config_id] for config_id in self.rows)
        return parameter_columns([*measured, *itertools.islice(planned, _PLANNED)])


class _RunsByKind(NamedTuple):
    #: By id: the search's runs, and those at cheap levels of fidelity.
    search: dict[str, list[Run]]
    cheap: dict[str, list[Run]]
    #: Those of the stages after the search.
    later: list[Run]

    def cover(self, decision: Decision) -> bool:
        """Whether all runs that the decision rests on are here."""
        found = len(self.search.get(decision.id, ())) + len(self.cheap.get(decision.id, ()))
        return found >= decision.runs


def _read_runs(round_: Round, info: RoundInfo) -> _RunsByKind:
    runs = _RunsByKind({}, {}, [])
    last_level = info.levels[-1] if info.levels else ""
    indexed_runs = list(round_.snapshots.indexed().values())
    if info.suite and info.objective:
        objective = _with_round_settings(objective_named(info.objective), info, "mean")
        indexed_runs = SuiteFigures(objective).of_all(indexed_runs)
    for indexed in indexed_runs:
        run = indexed.under(last_level)
        if run.planned.level:
            runs.cheap.setdefault(run.id, []).append(run)
        elif run.stage == SEARCH:
            runs.search.setdefault(run.id, []).append(run)
        else:
            runs.later.append(run)
    return runs


def _with_round_settings(objective: Objective, info: RoundInfo, fold: str) -> Objective:
    """The objective with the round's way to fold runs, and with its limits."""
    units = dict.fromkeys(info.recipe.get("sizes", ()), "B") | info.units
    units = {name.lower(): unit for name, unit in units.items()}
    return objective._replace(
        fold=fold,
        aggregate=info.aggregate,
        limits=tuple(Limit(text, units) for text in info.require),
        tradeoff=tuple(info.tradeoff),
        tolerance=info.tolerance,
        suite=Suite(**info.suite) if info.suite else None,
        per_instance=bool(info.per_instance),
    )


def load_round(path: Path, objective: Objective | None = None) -> RoundData:
    """Read a round, under `objective` or else its own.

    The rows are made from the decisions and the runs; where those are missing, from results.csv.
    """
    round_ = Round(path.resolve())
    # In a live round a row is written after its config and its runs, so it is read first.
    decisions = read_decisions(round_.decisions_jsonl)
    if not round_.configs_tsv.is_file() or not (decisions or round_.results_csv.is_file()):
        raise SweepError(
            f"{path} is no round: it lacks results.csv or configs.tsv. "
            "Name a folder such as sweeps/latest."
        )
    info = round_.info()
    exported = None if info and decisions else read_results(round_.results_csv)
    confirmation = round_.confirmation()
    runs, cheap, later = by_kind = _read_runs(round_, info)
    if not exported and not all(map(by_kind.cover, decisions.values())):
        exported = read_results(round_.results_csv)
    printed, unreadable = exported or ({}, 0)

    if info.objective:
        own = objective_named(info.objective)
    else:
        own = migration.runledger_objective(round_.path, printed.values())
    fold = info.fold or own.fold
    wanted = own = _with_round_settings(own, info, fold)._replace(penalty=info.penalty)
    if objective and objective.name != own.name:
        # It gets no penalty, which is in the units of the round's own objective.
        wanted = _with_round_settings(objective, info, fold)
        check_figures(itertools.chain(*runs.values()), wanted._replace(limits=(), tradeoff=()))

    if exported:
        found = [_refined(row, runs.get(row.id, []), own, wanted) for row in printed.values()]
    else:
        timeout = info.meaning["timeout"] or math.inf
        found = [
            _decided(one, runs.get(one.id) or cheap[one.id], wanted, timeout)
            for one in decisions.values()
        ]
    for place, row in enumerate(found):
        if row.id in cheap and row.id not in runs:
            found[place] = summarise_cheap(cheap[row.id], wanted, info.levels)
    configs = round_.configs()
    rows = {row.id: row for row in found if row.id in configs}
    warnings = []
    if unreadable:
        warnings.append(f"{unreadable} torn or unreadable line(s) of results.csv ignored")
    if len(rows) < len(found):
        warnings.append(f"{len(found) - len(rows)} row(s) without a config ignored")
    status = _status(round_, info, finished=len(rows) == len(configs))
    if confirmation and confirmation.basis != basis_of(found, wanted, info.baseline, info.excluded):
        confirmation = confirmation.outdated()
    later = [run for run in later if run.id in configs]
    return RoundData(
        round_,
        info,
        wanted,
        status,
        configs,
        rows,
        runs,
        later,
        confirmation,
        warnings,
        round_.stopped(),
        cheap,
    )


def _decided(decision: Decision, runs: list[Run], objective: Objective, timeout: float) -> Summary:
    row = summarise_runs(decision.runs_among(runs), objective, timeout)
    return row.raced() if decision.standing is Standing.RACED else row


def _refined(row: Summary, runs: list[Run], own: Objective, wanted: Objective) -> Summary:
    """The row with unrounded values, provided that these runs are the ones that made it."""
    decision = Decision.of(row)
    if runs and row.runs_done > 0:
        exact = _decided(decision, runs, own, row.elapsed)
        if result_line(exact) == result_line(row):
            return exact if wanted == own else _decided(decision, runs, wanted, row.elapsed)
    return under(wanted, row)


def _status(round_: Round, info: RoundInfo, finished: bool) -> str:
    if not info:
        return migration.runledger_status(round_.errors_log, finished)
    if info.status == "running" and not liveness.is_alive(round_):
        return "interrupted"
    return str(info.status)
