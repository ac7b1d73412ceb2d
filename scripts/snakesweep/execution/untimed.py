"""The commands around a run that are not timed: `prepare`, `judge` and `check`."""

import math
from typing import Literal

from snakesweep import limits
from snakesweep.execution import run_folder
from snakesweep.execution.capture import Capture
from snakesweep.execution.measure import Reading
from snakesweep.execution.process import CannotLaunch, Supervisor
from snakesweep.execution.spec import RunSpec

#: One that hangs must not hold the sweep.
_SECONDS, _TIMEOUTS = 60, 10


def untimed_limit(timeout: float) -> float:
    return max(_SECONDS, _TIMEOUTS * timeout)


def captures(spec: RunSpec, prefix: str, reading: Reading | None) -> list[Capture]:
    """With no `reading`, a judge is to read the output."""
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
