"""`per_instance`: the table of winners, and what it gains over one config. No pandas here."""

from functools import cached_property
from pathlib import PurePath
from typing import NamedTuple

from snakesweep.analysis.leaderboard import Columns, leaderboard_parameters
from snakesweep.errors import SweepError, suggestion
from snakesweep.model.instance_order import are_numbers
from snakesweep.model.numbers import parse_number
from snakesweep.model.plan import CONFIRM, SEARCH
from snakesweep.stats.claims.by_instance import judgements
from snakesweep.stats.claims.intervals import Block, Compared, compare
from snakesweep.stats.claims.judgement import Advice, Judgement
from snakesweep.stats.fold import Summary
from snakesweep.stats.gain import NO_GAIN, Gain, gain_json
from snakesweep.stats.sequential import ALPHA
from snakesweep.store.files import Json
from snakesweep.store.stored import RoundData

_COLUMNS = ("instance", "id", "estimate", "gain", "low", "high", "advice")


class Winner(NamedTuple):
    instance: str
    #: None if no config has worked there.
    row: Summary | None
    #: Over the baseline, by fresh runs.
    gain: Gain | None
    #: None without a baseline.
    advice: Advice | None
    fresh_runs: int


class Winners:
    def __init__(self, data: RoundData) -> None:
        if not data.info.per_instance:
            raise SweepError(
                f"{data.round.name} has one winner for all instances. For a winner of each, set "
                "per_instance: true, and sweep again."
            )
        self.data = data
        self._judgements = judgements(data.evidence, data.info.per_instance)
        self.rows = [self._winner(*pair) for pair in self._judgements.items()]

    def of(self, asked: str) -> Winner:
        """By an instance, or its file's name. A number that was not run gets the nearest's."""
        by_key = {one.instance: one for one in self.rows}
        named = [key for key in by_key if asked in (PurePath(key).name, PurePath(key).stem)]
        named = [key for key in by_key if PurePath(key) == PurePath(asked)] or named
        if asked in by_key or len(named) == 1:
            return by_key.get(asked) or by_key[named[0]]
        if (number := parse_number(asked)) is None or not are_numbers(by_key):
            remedy = suggestion(asked, named or list(by_key))
            raise SweepError(f"{self.data.round.name} has no instance '{asked}'. {remedy}")
        return min(self.rows, key=lambda one: abs((parse_number(one.instance) or 0.0) - number))

    @cached_property
    def over_single(self) -> tuple[Compared, bool]:
        """The table's gain over the best single config, and whether fresh runs give it."""
        for stage in (CONFIRM, SEARCH):
            blocks = [self._blocks_with_single(one, stage) for one in self.rows]
            if all(blocks):
                together = [block for own in blocks for block in own]
                found = compare(together, self.data.objective, ALPHA, len(self.rows))
                return found if stage == CONFIRM else found._replace(gain=None), stage == CONFIRM
        return Compared(), False

    def seen_gain(self, config_id: str | None, instance: str) -> float | None:
        """Over the baseline, by all their runs there. It shows nothing."""
        evidence = self._judgements[instance].evidence
        figures = config_id and evidence.baseline and evidence.overall(config_id, evidence.baseline)
        if not figures or not figures[1]:
            return None
        return self.data.objective.sign * (figures[0] - figures[1]) / abs(figures[1])

    def columns(self) -> Columns:
        """The content of winners.csv."""
        rows = [one.row for one in self.rows if one.row]
        parameters = leaderboard_parameters(self.data, rows, _COLUMNS)
        places = {row.id: place for place, row in enumerate(rows)}
        listed = self.to_json()["instances"]
        columns: Columns = {name: [one[name] for one in listed] for name in _COLUMNS[:2]}
        for name, column in parameters.items():
            columns[name] = [column[places[one.row.id]] if one.row else "" for one in self.rows]
        return columns | {name: [one[name] for one in listed] for name in _COLUMNS[2:]}

    def to_json(self) -> Json:
        single, (compared, is_fresh) = self.data.best(), self.over_single
        own, other = compared.figures or (0.0, 0.0)
        gain = compared.gain
        return {
            "instances": [self._described(one) for one in self.rows],
            "single": single and single.id,
            "over_single": compared.figures
            and {
                "seen": self.data.objective.sign * (own - other) / abs(other) if other else None,
                "fresh": is_fresh,
                "claim": gain and {**gain._asdict(), "verdict": gain.verdict},
            },
        }

    def _described(self, one: Winner) -> Json:
        return {
            "instance": one.instance,
            "id": one.row.id if one.row else "",
            "params": one.row and self.data.values_of(one.row.id),
            "args": one.row and self.data.described(one.row.id),
            "estimate": one.row and one.row.estimate,
            **gain_json(one.gain),
            "advice": one.advice.value if one.advice else "",
            "fresh_runs": one.fresh_runs,
        }

    def _winner(self, instance: str, judgement: Judgement) -> Winner:
        record, advice = self.data.confirmation, judgement.advice
        is_settled = self.data.status != "running" or bool(record and record.done)
        advice = Advice.UNDECIDED if advice and not is_settled else advice
        if not (row := judgement.winner):
            return Winner(instance, None, None, advice, 0)
        proof = judgement.proof(row.id)
        gain = NO_GAIN if row.id == self.data.info.baseline else proof.gain
        return Winner(instance, row, gain, advice, len(proof.runs))

    def _blocks_with_single(self, winner: Winner, stage: str) -> list[Block]:
        if not winner.row or not (single := self.data.best()):
            return []
        evidence = self._judgements[winner.instance].evidence
        if winner.row.id == single.id:  # it gains nothing there, whichever run stands for both
            return [(run, run) for run in evidence.sound(single.id, SEARCH)[:1]]
        return evidence.blocks(winner.row.id, single.id, stage)
