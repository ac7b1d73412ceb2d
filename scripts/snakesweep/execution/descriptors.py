"""Room for the open files that many runs at once need."""

import os
import resource

from snakesweep.errors import SweepError

#: Two pipes to the runner, three for the event loop of the job's thread, and one file.
_PER_SLOT = 6
#: For all that is opened beside the slots: reports, locks, logs, imports.
_SPARE = 64

_original_limit: int | None = None


def reserve_descriptors(slots: int) -> None:
    """Raise this process's soft limit on open files as far as `slots` runs at once need."""
    global _original_limit
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    fixed = len(os.listdir("/proc/self/fd")) + _SPARE
    needed = fixed + _PER_SLOT * slots
    if soft == resource.RLIM_INFINITY or needed <= soft:
        return
    if hard != resource.RLIM_INFINITY and needed > hard:
        fitting = (hard - fixed) // _PER_SLOT
        fewer = f"Use --cores {fitting}, or raise" if fitting > 0 else "Raise"
        raise SweepError(
            f"{slots} runs at once need {needed} open files, and the hard limit is {hard}. "
            f"{fewer} the limit with `ulimit -n {needed}`, which may take an administrator."
        )
    if _original_limit is None:
        _original_limit = soft
    resource.setrlimit(resource.RLIMIT_NOFILE, (needed, hard))


def limit_for_programs() -> int:
    """The soft limit that the user set."""
    if _original_limit is None:
        return resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return _original_limit
