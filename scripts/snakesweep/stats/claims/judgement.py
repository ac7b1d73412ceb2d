"""The one answer: who is out, who wins, and what the user should do."""

from enum import StrEnum
from functools import cached_property

from snakesweep.model.plan import CONFIRM, Standing
from snakesweep.model.run import Run
from snakesweep.stats.claims.evidence import LISTED, Evidence
from snakesweep.stats.claims.limit_check import Meets
from snakesweep.stats.claims.proof import Proof
from snakesweep.stats.claims.tails import SAFE_RUNS
from snakesweep.stats.fold import Summary, best_of, summarise_runs

#: With no interval, fewer blocks than this say less than the search does.
_FEWEST_BLOCKS = 4


class Advice(StrEnum):
    SWITCH = "switch"
    KEEP = "keep-baseline"
    UNDECIDED = "undecided"


class Judgement:
    def __init__(self, evidence: Evidence) -> None:
        self.evidence, self._objective = evidence, evidence.objective
        self._proofs: dict[str, Proof] = {}

    def proof(self, config_id: str) -> Proof:
        if config_id not in self._proofs:
            self._proofs[config_id] = Proof(self.evidence, config_id)
        return self._proofs[config_id]

    @cached_property
    def over_limit(self) -> list[str]:
        """The configs that runs after the search have shown to miss a limit."""
        ids = dict.fromkeys(run.id for run in self.evidence.later) if self._objective.limits else {}
        return [name for name in ids if self.proof(name).misses_limit]

    @cached_property
    def barred(self) -> set[str]:
        """The configs that cannot win, whatever their rows say."""
        evidence = self.evidence
        failed = () if evidence.cannot_confirm else evidence.failures
        return {*failed, *self.over_limit, *evidence.excluded, *evidence.incomplete}

    @cached_property
    def fit_baseline(self) -> str | None:
        """The baseline, if it works and meets the limits."""
        row = self.evidence.rows.get(self.evidence.baseline or "")
        return row.id if row and row.is_contender and row.id not in self.barred else None

    def is_out(self, config_id: str) -> bool:
        """Whether it is barred, or shown not to be worth a change from the baseline."""
        if config_id in self.barred:
            return True
        record = self.evidence.record
        was_tried = record is not None and config_id in record.candidates
        return bool(self.fit_baseline) and was_tried and self.proof(config_id).is_beaten

    @cached_property
    def winner(self) -> Summary | None:
        """With the figures of its fresh runs, if it has had some."""
        if not (name := self._proved_candidate() or self._best_guess()):
            return None
        row, runs = self.evidence.rows.get(name), self.proof(name).runs
        if not row or row.estimate is None:
            runs = runs or self.evidence.sound(name, *LISTED)
            return summarise_runs(runs, self._objective.for_fresh_runs, 0.0)
        row = row._replace(standing=Standing.IN)
        return self._with_fresh_figures(row, runs) if len(runs) > 1 else row

    @property
    def is_confirmed(self) -> bool:
        """Whether the winner's figures come from runs that had no part in choosing it."""
        return bool(self.winner and len(self.proof(self.winner.id).runs) > 1)

    @cached_property
    def unreadable(self) -> list[Run]:
        """For each config that could have been the best, a run whose figure we could not read."""
        evidence, objective, found = self.evidence, self._objective, []
        failed = [row.id for row in evidence.rows.values() if row.status == "no-measurement"]
        ids = [name for name in (*failed, *evidence.failures) if name not in evidence.excluded]
        for name in dict.fromkeys(ids):
            for run in evidence.runs(name, *LISTED):
                if run.is_unreadable(objective) and not self._is_surely_behind(run):
                    found.append(run)
                    break
        return found

    @property
    def advice(self) -> Advice | None:
        """None without a baseline."""
        if not self.evidence.baseline:
            return None
        if not self.winner or self.unreadable:
            return Advice.UNDECIDED
        if self.winner.id == self.evidence.baseline:
            return Advice.KEEP
        return Advice.SWITCH if self.proof(self.winner.id).is_proved else Advice.UNDECIDED

    def _proved_candidate(self) -> str | None:
        """The leader if it is proved, and else the last candidate that is."""
        record = self.evidence.record
        if not record or record.is_outdated or self.evidence.cannot_confirm:
            return None
        for name in (record.leader, *reversed(record.candidates)):
            if name in record.candidates and self._can_win(name) and self.proof(name).is_proved:
                return name
        return None

    def _best_guess(self) -> str | None:
        record, rows = self.evidence.record, self.evidence.rows
        searched = best_of((r for r in rows.values() if r.id not in self.barred), self._objective)
        has_chosen = record and not record.is_outdated and not self.evidence.cannot_confirm
        ids = [record.leader, *record.contenders] if record and has_chosen else []
        if searched:
            ids.append(searched.id)
        ids = [name for name in ids if self._can_win(name)]
        if baseline := self.fit_baseline:
            is_underdog = searched is not None and searched.id == baseline
            return ids[0] if ids and self._seems_better(ids[0], is_underdog) else baseline
        return next(filter(self._seems_within_limits, ids), next(iter(ids), None))

    def _can_win(self, config_id: str) -> bool:
        row = self.evidence.rows.get(config_id)
        has_result = row.is_contender if row else self.evidence.sound(config_id, CONFIRM)
        if row and row.standing is Standing.OVER_LIMIT:  # by the noise of its few runs, perhaps
            has_result = self.proof(config_id).limits.meets() is Meets.YES
        return bool(has_result) and config_id not in self.barred

    def _seems_better(self, config_id: str, is_underdog: bool) -> bool:
        """Whether it seems better than the baseline.

        The search's order stands, unless fresh runs contradict it by over a standard error.
        """
        proof = self.proof(config_id)
        if proof.is_beaten or not self._seems_within_limits(config_id):
            return False
        stopped = [run.id for run in self.evidence.stopped]
        if stopped.count(config_id) > stopped.count(self.evidence.baseline or ""):
            # Its figures leave out how badly those runs would have ended.
            return proof.proves_gain(proof.gain)
        for compared in (proof.held_out, proof.listed):
            if gain := compared.gain:
                doubt = gain.error if len(compared.blocks) < SAFE_RUNS else 0.0
                return gain.value > (doubt if is_underdog else -doubt) and gain.value != 0
            if compared.figures and len(compared.blocks) >= _FEWEST_BLOCKS:
                return self._objective.beats(*compared.figures)
        return not is_underdog

    def _seems_within_limits(self, config_id: str) -> bool:
        figures = self.proof(config_id).limits.estimates
        return not (figures and self._objective.missed(figures))

    def _is_surely_behind(self, run: Run) -> bool:
        """So it is if only a limit's figure could not be read, and the objective's is worse."""
        unlimited = self._objective._replace(limits=(), tradeoff=())
        value, best = run.measured(unlimited), self.winner and self.winner.estimate
        if value is None or best is None or run.instance:
            return False
        return self._objective.beats(best, value)

    def _with_fresh_figures(self, row: Summary, runs: list[Run]) -> Summary:
        """On an instance that has had no fresh run, the search's value stands."""
        objective = self._objective.for_fresh_runs
        covered = {run.instance for run in runs}
        others = [r for r in self.evidence.sound(row.id, *LISTED) if r.instance not in covered]
        fresh = summarise_runs([*runs, *others], objective, 0.0)
        return row if fresh.estimate is None else fresh._replace(standing=Standing.IN)
