"""One finished run: the part of its snapshot that decisions need."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from snakesweep.errors import SweepError, suggestion
from snakesweep.model.config import run_name
from snakesweep.model.goal_check import GoalCheck
from snakesweep.model.limit import BUILT_IN_METRICS, Figures, metric_of
from snakesweep.model.numbers import WHOLE_REPORT
from snakesweep.model.objective import Objective
from snakesweep.model.plan import SEARCH, PlannedRun, cheap_stage
from snakesweep.model.units import factor

#: The outcome of a run that was stopped at its cap.
CAPPED = "capped"
#: That of an overdue run that a deadline stopped. It has no snapshot.
STOPPED = "stopped"
#: After one of these, the config's other repetitions would only repeat it.
FINAL_OUTCOMES = frozenset(
    {"timeout", "out-of-memory", "missing-bin", "invalid-config", "build-failed", CAPPED}
)
PENALISED = frozenset({"completed", "timeout", "out-of-memory", "failed", "killed-or-incomplete"})
_ZERO_TIME = (
    "it reported a time of 0, so it skipped the work or its clock is too coarse; print more "
    "digits, or vouch for the work with 'check' or 'correct'"
)


class Run(NamedTuple):
    id: str
    rep: int
    name: str
    #: `completed` for an exit code that means success, else the run's status.
    outcome: str
    exit_code: int
    wall: float
    #: Seconds for which it held its slot: `wall` plus warm-ups and the check.
    busy: float
    #: As reported, else `wall`. None if the report is missing or its time is unusable.
    elapsed: float | None
    score: float | None = None
    correct: bool = True
    metrics: Mapping[str, float] = {}
    cpu: float = 0.0
    maxrss_kb: int = 0
    #: Seconds since the epoch.
    ended: float = 0.0
    #: Why it failed, or what could not be read.
    detail: str = ""
    instance: str = ""
    stage: str = SEARCH
    #: The judge failed, so its output was no report.
    rejected: bool = False
    #: All that it wrote, stored or not.
    stdout_bytes: int | None = None
    #: Its level, under that setting.
    fidelity: str = ""
    #: By name, the unit of its score and of each metric. None if that was not recorded.
    units: Mapping[str, str] | None = None
    #: Of the figures that were converted to `units`, the unit in which each was printed.
    printed_units: Mapping[str, str] = {}
    #: By the name of a figure that it printed, why that is of no use to us, and the remedy.
    unread: Mapping[str, str] = {}
    #: By name, what it gave for each thing in `agree`. Empty unless it ended well.
    answer: Mapping[str, str | float | None] = {}
    #: Of a suite: by name, each benchmark's time or score. None if it was skipped or failed.
    benchmarks: Mapping[str, float | None] = {}

    @classmethod
    def from_meta(cls, meta: Mapping[str, Any]) -> "Run":
        measure = meta["measure"]
        elapsed = meta["wall_sec"] if measure["elapsed"] is None else measure["elapsed"]
        usable = measure["found"] and "elapsed" not in measure["unreadable"] and elapsed >= 0
        unreadable = " ".join(f"{key}={text}" for key, text in measure["unreadable"].items())
        rejected = bool(meta.get("judge_exit_code"))
        unread = dict(measure.get("unread", {}))
        is_vouched_for = measure["correct"] or meta["check_exit_code"] == 0
        is_vouched_for = is_vouched_for or "unread" not in measure  # an older round keeps its rows
        # Among many instances, some are solved in no time.
        if measure["elapsed"] == 0 and not (is_vouched_for or meta.get("instance")):
            unread["elapsed"] = _ZERO_TIME
        return cls(
            id=meta["name"],
            rep=meta["rep"],
            name=meta["run_id"],
            outcome=meta["outcome"],
            exit_code=meta["exit_code"],
            wall=meta["wall_sec"],
            busy=meta["busy_sec"],
            elapsed=elapsed if usable else None,
            score=measure["score"],
            correct=measure["correct"] is not False and not (meta["check_exit_code"] or rejected),
            metrics=measure["metrics"],
            cpu=meta["cpu_sec"],
            maxrss_kb=meta["maxrss_kb"],
            ended=meta["ended_at"],
            detail=meta["detail"]
            or "; ".join(unread[name] for name in measure["unreadable"] if name in unread)
            or (f"cannot read {unreadable}" if unreadable else "")
            or (f"a negative time, elapsed={elapsed}" if elapsed < 0 else ""),
            instance=meta.get("instance", ""),
            stage=meta.get("stage", SEARCH),
            rejected=rejected,
            stdout_bytes=meta.get("stdout_bytes"),
            fidelity=meta.get("fidelity", ""),
            units=measure.get("units") or None,
            unread=unread,
            answer=meta.get("answer", {}),
            benchmarks=measure.get("benchmarks", {}),
        )

    @classmethod
    def stopped(cls, run: PlannedRun, seconds: float) -> "Run":
        facts = run.config_id, run.rep, run_name(run), STOPPED, 124, seconds, seconds, None
        detail = f"still running after {seconds:.3g} s"
        return cls(*facts, detail=detail, instance=run.instance, stage=run.stage)

    def to_meta(self) -> dict[str, Any]:
        """The keys of meta.json that `from_meta` reads."""
        measure = {"found": self.elapsed is not None, "elapsed": self.elapsed, "score": self.score}
        return {
            "schema_version": 1,
            "run_id": self.name,
            "name": self.id,
            "rep": self.rep,
            "instance": self.instance,
            "stage": self.planned.public_stage,
            **({"fidelity": self.fidelity} if self.fidelity else {}),
            **({"answer": dict(self.answer)} if self.answer else {}),
            "ended_at": self.ended,
            "exit_code": self.exit_code,
            "outcome": self.outcome,
            "detail": self.detail,
            "check_exit_code": None,
            "wall_sec": self.wall,
            "busy_sec": self.busy,
            "cpu_sec": self.cpu,
            "maxrss_kb": self.maxrss_kb,
            "stdout_bytes": self.stdout_bytes,
            "measure": {
                **measure,
                "correct": self.correct,
                "metrics": dict(self.metrics),
                "unreadable": {},
                "unread": dict(self.unread),
            },
        }

    @property
    def planned(self) -> PlannedRun:
        return PlannedRun(self.id, self.rep, self.instance, self.stage)

    def in_units(self, units: dict[str, str]) -> "Run":
        """With its figures in the round's `units`, which gain those that it is the first to have.

        A figure that cannot be converted is dropped, and `unread` says so.
        """
        own_units = self.units or {}
        printed = {n: own for n, own in own_units.items() if units.setdefault(n, own) != own}
        if not printed:
            return self
        figures, unread = {**self.metrics, "score": self.score}, dict(self.unread)
        converted = dict(self.printed_units)
        for name, own in printed.items():
            scale, value = factor(own, units[name]), figures.get(name)
            figures[name] = None if scale is None or value is None else value * scale
            if scale is None:
                unread[name] = (
                    f"{name} is in '{own or 'no unit'}', and in '{units[name] or 'no unit'}' in "
                    "earlier runs; make the program print one unit"
                )
            elif scale != 1:
                converted[name] = own
        score = figures.pop("score")
        return self._replace(
            score=score,
            metrics={name: value for name, value in figures.items() if value is not None},
            detail=self.detail or next((unread[name] for name in printed if name in unread), ""),
            units={name: units[name] for name in own_units},
            printed_units=converted,
            unread=unread,
        )

    def is_unreadable(self, objective: Objective) -> bool:
        """Whether it ended well, and lacks a result only as we could not read what it printed."""
        return bool(self.why_unreadable(objective))

    def why_unreadable(self, objective: Objective) -> str:
        """The text that could not be read, and the remedy. Empty unless `is_unreadable`."""
        if not self.unread or self.outcome != "completed" or not self.correct:
            return ""
        names = (*objective.metric.figure_names, *objective.figures)
        needed = {WHOLE_REPORT, *(metric_of(name).lower() for name in names)}
        needed -= {name for name in BUILT_IN_METRICS if name != "elapsed"}
        if self.elapsed is None:  # then no figure counts
            needed.add("elapsed")
        return "; ".join(why for name, why in self.unread.items() if name.lower() in needed)

    def under(self, last_level: str) -> "Run":
        """With the stage that it has in a round whose real job is that level."""
        if not self.fidelity:
            return self
        is_last = self.fidelity == last_level
        return self._replace(
            stage=self.planned.public_stage if is_last else cheap_stage(self.fidelity)
        )

    def measured(self, objective: Objective) -> float | None:
        """The objective, if this run can be trusted to give it."""
        if self.outcome != "completed" or self.elapsed is None or self.rejected:
            return None
        if self.is_unreadable(objective):
            return None
        if not (wanted := objective.figures):
            return objective.value(self.elapsed, self.score)
        figures = self.figures(objective)
        return (
            objective.value(self.elapsed, self.score, figures)
            if len(figures) == len(wanted)
            else None
        )

    def figure(self, name: str) -> float | None:
        """Any metric by its name. Ours come first, and a reported key may differ in letter case."""
        name = metric_of(name)
        own = {"elapsed": self.elapsed, "score": self.score, "wall_sec": self.wall}
        own |= {"cpu_sec": self.cpu, "maxrss_mb": self.maxrss_kb / 1024}
        own |= {"stdout_bytes": self.stdout_bytes}
        if name in own or name in self.metrics:
            return own[name] if name in own else self.metrics[name]
        return next((v for key, v in self.metrics.items() if key.lower() == name.lower()), None)

    def figures(self, objective: Objective) -> Figures:
        """Those that the objective asks for, as far as the run has them."""
        found = ((name, self.figure(name)) for name in objective.figures)
        return {name: value for name, value in found if value is not None}

    def value(self, objective: Objective) -> float | None:
        """What the run counts as: what it measured, or else any penalty."""
        value = self.measured(objective)
        if value is None and self.outcome in PENALISED and not self.is_wrong:
            return None if self.is_unreadable(objective) else objective.penalty
        return value

    def status(self, objective: Objective) -> str:
        if self.outcome != "completed":
            return self.outcome
        if self.measured(objective) is None and not self.rejected:
            return "no-measurement"
        return "ok" if self.correct else "incorrect"

    @property
    def is_bound(self) -> bool:
        """Whether we stopped it, so that all we know is that it takes longer."""
        return self.outcome in (CAPPED, STOPPED)

    def is_penalised(self, objective: Objective) -> bool:
        return self.measured(objective) is None and self.value(objective) is not None

    @property
    def is_wrong(self) -> bool:
        return self.outcome == "completed" and not self.correct

    def is_sound(self, objective: Objective) -> bool:
        """Whether its config may still win."""
        return not self.is_wrong and self.value(objective) is not None


def check_figures(runs: Iterable[Run], objective: Objective) -> None:
    """Refuse a goal that does not fit the stored runs, such as a metric that none of them has."""
    runs, check = list(runs), GoalCheck(objective)
    for run in runs:
        check.add(run)
    reported = set(map(metric_of, objective.figures)) - {"score", *BUILT_IN_METRICS}
    measured = [run for run in runs if run.outcome == "completed"] if reported else []
    if not measured:
        return
    for name in sorted(reported):
        if all(run.figure(name) is None and not run.is_unreadable(objective) for run in measured):
            known = dict.fromkeys(key for run in measured for key in run.metrics)
            raise SweepError(
                f"no run of this round has the metric '{name}'. "
                f"{suggestion(name, [*known, *BUILT_IN_METRICS])} To measure afresh, set round=new."
            )


def described(run: Run, objective: Objective) -> str:
    """What went wrong, and where."""
    cause = (
        run.detail
        if run.outcome == STOPPED
        else ": ".join(filter(None, [run.status(objective), run.detail]))
    )
    return f"{cause} on {run.instance}" if run.instance else cause
