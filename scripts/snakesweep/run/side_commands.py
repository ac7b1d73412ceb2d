"""All that is run around a timed run: `prepare`, the service and warm-ups; `judge` and `check`."""

import contextlib
import math
from typing import Literal

from snakesweep import limits
from snakesweep.run import run_folder
from snakesweep.run.capture import Capture
from snakesweep.run.reading import Reading
from snakesweep.run.service import Service
from snakesweep.run.spec import Refusal, RunSpec
from snakesweep.run.supervisor import CannotLaunch, Confines, Supervisor

#: One that hangs must not hold the sweep.
_SECONDS, _TIMEOUTS = 60, 10


def untimed_limit(timeout: float) -> float:
    return max(_SECONDS, _TIMEOUTS * timeout)


def captures(spec: RunSpec, prefix: str, reading: Reading | None) -> list[Capture]:
    """The captures of stdout and stderr. With no `reading`, a judge is to read the output."""
    stdout, stderr = (f"{spec['folder']}/{prefix}{name}" for name in run_folder.STREAMS)
    if reading is None:
        return [Capture(stdout, head=limits.JUDGED_HEAD_BYTES), Capture(stderr)]
    return [Capture(stdout, reading.reader("stdout")), Capture(stderr, reading.reader("stderr"))]


def run_untimed(
    role: Literal["prepare", "check", "judge"],
    spec: RunSpec,
    supervisor: Supervisor,
    env: dict[str, str],
    reading: Reading | None = None,
) -> tuple[int, str]:
    """Returns its exit code and a reason. A judge gets the program's output as its input."""
    folder, limit = spec["folder"], untimed_limit(spec["timeout"] or 0)
    limit = math.inf if "product" in spec else limit  # the checkout before a build
    if role == "judge":
        logs, stdin = captures(spec, "judge-", reading), f"{folder}/stdout.txt"
    else:
        logs, stdin = [Capture(f"{folder}/{role}.txt")], None
    try:
        ended = supervisor.run(spec[role], env, stdin, (logs[0].write, logs[-1].write), limit)
    except CannotLaunch as cause:
        return 127, f"{role}: {cause}"
    finally:
        for log in logs:
            log.close()
    named = "the prepare command" if role == "prepare" else f"the {role}"
    if ended.timed_out:
        return 124, f"{named} was stopped after {limit:.4g} s"
    code = ended.code if ended.code >= 0 else 128 - ended.code
    if role == "prepare" and ended.left_some and not code:
        return 0, "'prepare' left a process running, which was ended; start a server with 'service'"
    return code, f"{named} exited with {code}" if code else ""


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
