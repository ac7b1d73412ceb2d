"""The trials that a `Study` has given out, and the run that each makes when it is told."""

import math
import secrets
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from snakesweep.drivers.python.trial import Trial, checked_figures, with_figures
from snakesweep.drivers.round.core import Core
from snakesweep.drivers.round.resume import Resumption
from snakesweep.errors import SweepError
from snakesweep.model.config import run_name
from snakesweep.model.plan import PlannedRun
from snakesweep.model.run import CAPPED, Run
from snakesweep.run.answer import difference
from snakesweep.search.in_flight import Batch
from snakesweep.search.stage import Permit
from snakesweep.settings.from_python import StudySettings

_DIFFERENT_FAILURES_SHOWN = 5


class Started(NamedTuple):
    run: PlannedRun
    batch: Batch
    permit: Permit
    began: float = 0.0
    #: The outcome if it reaches its cap; None if that is the deadline's.
    when_stopped: str | None = None


class TrialsOut:
    def __init__(
        self, core: Core, found: Resumption, given: StudySettings, warn: Callable[[str], None]
    ) -> None:
        self._core, self._found, self._given, self._warn = core, found, given, warn
        self._clock = core.times.clock
        #: Runs keep their order in time also if a simulated clock has run ahead of the real one.
        self._epoch = max([time.time() - self._clock.spent(), *(r.ended for r in found.scan.runs)])
        self._token, self._asked = secrets.token_hex(4), 0
        self._by_key: dict[str, Started] = {}
        self._failures: set[str] = set()

    def __len__(self) -> int:
        return len(self._by_key)

    def __iter__(self) -> Iterator[Started]:
        return iter(self._by_key.values())

    def give(self, started: Started) -> Trial:
        run, now = started.run, self._clock.spent()
        ends = {
            "timeout": self._found.settings.timeout,
            CAPPED: started.permit.cap or math.inf,
            None: max(min(self._core.times.stop_at(), started.permit.stop_by) - now, 1e-9),
        }
        when_stopped = min(ends, key=ends.__getitem__)
        config = self._core.standings.configs[run.config_id]
        params = self._given.values.params(config)
        if level := self._level(run):
            name = self._found.settings.recipe.fidelity
            params[name] = self._given.values.value(name, level)
        self._asked += 1
        trial = Trial(
            id=run.config_id,
            params=params,
            instance=self._given.values.instance(run.instance),
            rep=run.rep,
            seed=self._found.instances.seed(run),
            stage=run.public_stage,
            cap=None if math.isinf(ends[when_stopped]) else ends[when_stopped],
            key=f"{self._token}-{self._asked}",
        )
        began = self._clock.spent()
        self._by_key[trial.key] = started._replace(began=began, when_stopped=when_stopped)
        return trial

    def note_timeout(self, trial: Trial) -> None:
        self._by_key[trial.key] = self._by_key[trial.key]._replace(when_stopped="timeout")

    def take_back(
        self, trial: Trial, status: str, told: Mapping[str, Any]
    ) -> tuple[Started, dict[str, float]]:
        """The trial as it was started, and its figures. After a SweepError it is still out."""
        if not isinstance(trial, Trial) or not trial.key.startswith(self._token):
            raise SweepError(f"{trial!r:.80} is no trial of this study. Tell what its `ask` gave.")
        if trial.key not in self._by_key:
            raise SweepError(
                f"this trial of id {trial.id} has been told already. Tell each one once."
            )
        figures = checked_figures(status, told)
        return self._by_key.pop(trial.key), figures

    def run_of(
        self, started: Started, status: str, figures: Mapping[str, float], detail: str
    ) -> Run | None:
        """The run that a told trial amounts to; None if the deadline stopped it.

        A new kind of failure gets a warning.
        """
        planned, now = started.run, self._clock.spent()
        wall, level = max(now - started.began, 0.0), self._level(planned)
        name = run_name(planned, level)
        run = Run(
            planned.config_id, planned.rep, name, "completed", 0, wall, wall, wall, fidelity=level
        )
        run = run._replace(ended=self._epoch + now, instance=planned.instance, stage=planned.stage)
        if status == "failed":
            detail = detail or "it was told as failed"
            run = run._replace(outcome="failed", exit_code=1, detail=detail)
        elif status != "stopped":
            run = with_figures(run, figures, self._found.settings.objective)
            run = run._replace(correct=status == "ok")
            run = self._judged(run, started) if run.correct else run
        elif started.when_stopped:
            detail = f"stopped after {wall:.4g} s"
            run = run._replace(outcome=started.when_stopped, exit_code=124, detail=detail)
        else:
            return None
        self._warn_of(run)
        return run

    def _judged(self, run: Run, started: Started) -> Run:
        """With its answer, and incorrect if that is not the baseline's."""
        answer = {name: run.figure(name) for name in self._found.settings.agree}
        differing = difference(answer, started.permit.expected)
        return run._replace(answer=answer, correct=not differing, detail=differing or run.detail)

    def _level(self, run: PlannedRun) -> str:
        return run.level or self._core.standings.policy.last_level

    def _warn_of(self, run: Run) -> None:
        status = run.status(self._found.settings.objective)
        cause = status if status == "timeout" else ": ".join(filter(None, [status, run.detail]))
        is_new = cause not in self._failures and len(self._failures) < _DIFFERENT_FAILURES_SHOWN
        if is_new and status not in ("ok", CAPPED):
            self._failures.add(cause)
            self._warn(f"id {run.id} gave {cause}")
