"""All that precedes a run: `prepare`, the service and the warm-ups."""

import contextlib

from snakesweep.execution import run_folder
from snakesweep.execution.measure import Reading
from snakesweep.execution.process import CannotLaunch, Confines, Supervisor
from snakesweep.execution.service import Service
from snakesweep.execution.spec import Refusal, RunSpec
from snakesweep.execution.untimed import run_untimed


def time_limit(spec: RunSpec) -> float | None:
    return min(filter(None, (spec["timeout"], spec.get("cap"))), default=None)


def make_ready(
    spec: RunSpec,
    supervisor: Supervisor,
    env: dict[str, str],
    reading: Reading,
    confines: Confines,
    service: Service,
) -> tuple[Refusal | None, str]:
    """Returns why the run cannot follow, if it cannot; and a hint in case it fails.

    `prepare` comes once, before a service starts, unless it names `{port}` to talk to it.
    """
    is_early = bool(spec.get("service")) and not spec.get("prepares_service")

    def prepare(is_due: bool) -> tuple[int, str]:
        is_due = is_due and bool(spec.get("prepare"))
        return run_untimed("prepare", spec, supervisor, env) if is_due else (0, "")

    code, detail = prepare(is_early)
    if not code:
        if refusal := service.start(env, confines):
            return refusal, ""
        with contextlib.suppress(CannotLaunch):  # the run itself will meet it again
            for _ in range(spec.get("warmup", 0)):
                launch = (
                    spec["argv"],
                    env,
                    spec.get("stdin"),
                    (len, len),
                    time_limit(spec),
                    confines,
                )
                if prepare(not is_early)[0] or supervisor.run(*launch).timed_out:
                    break
        reading.prepare()
        if spec.get("warmup") and not spec.get("service"):
            run_folder.reset(spec)
        code, detail = prepare(not is_early)
    return Refusal(outcome="failed", exit_code=code, detail=detail) if code else None, detail
