"""The small process that holds the stop-watch: a spec a line in, an answer a line out.

Inside Snakemake the interpreter lock would delay the stop-watch, and every program would
inherit Snakemake's peak memory.
"""

import contextlib
import json
import os
import resource
import sys

from snakesweep.run.content import Changed, ContentWatch
from snakesweep.run.snapshot import take_snapshot
from snakesweep.run.supervisor import Stopped, Supervisor
from snakesweep.run.variables import masked, names_in


def serve() -> None:
    """The arguments are the soft limit on open files for programs, then the locks to hold."""
    limit, *locks = map(int, sys.argv[1:])
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (limit, hard))
    for inherited in locks:  # the round's lock is ours to hold, not the program's
        os.set_inheritable(inherited, False)
    supervisor = Supervisor(lifeline=sys.stdin.fileno())
    watch = ContentWatch()
    answer: dict[str, object]
    for line in sys.stdin:
        if not line.endswith("\n"):
            return
        spec = json.loads(line)
        try:
            answer = {"meta": take_snapshot(spec, supervisor, watch)}
        except Stopped:
            answer = {}
        except Changed as change:
            answer = {"changed": str(change)}
        except OSError as error:
            path = masked(error.filename, names_in(spec))
            answer = {"error": {"args": (error.errno, error.strerror, path)}}
        with contextlib.suppress(BrokenPipeError), open(1, "w", closefd=False) as pipe:
            pipe.write(json.dumps(answer) + "\n")
        if supervisor.signalled or supervisor.cut_off:
            return
