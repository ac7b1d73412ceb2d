"""What Slurm's own words mean: refused submissions, pending jobs, and a job's variables."""

import contextlib
import os
import re
import subprocess
from collections.abc import Collection

import psutil

_PASSING = re.compile(
    r"(?i)timed out|unable to contact|(max|grp).?submit|job submit limit(?!, user)|temporarily|"
    r"try again"
    r"|zero bytes were|connection (refused|reset)|maximum number of jobs"
)
#: A job that pends for one of these reasons asks for what it will never be given.
_HOPELESS = re.compile(
    r"Partition(Config|TimeLimit)|BadConstraints|AccountNotAllowed|QOSNotAllowed|QOSMin\w+"
    r"|(QOS|Assoc)Max\w*Per(Job|Node)\w*|MaxMemPerLimit"
)
#: These may be a mistake, but also pass: once nodes are back up, or the accounting has caught up.
_DOUBTFUL = re.compile(r"PartitionNodeLimit|Invalid(Account|QOS)")
_ALLOCATION = re.compile(
    r"SLURM_((JOB_)?NODELIST|JOB_NUM_NODES|NNODES|NTASKS|NPROCS|TASKS_PER_NODE|JOB_CPUS_PER_NODE"
    r"|CPUS_ON_NODE|CPUS_PER_TASK)"
)


def is_passing(refusal: str) -> bool:
    """Whether the same submission may well be taken later."""
    return bool(_PASSING.search(refusal))


def is_hopeless(reason: str) -> bool:
    """Whether a job that pends for this reason will never start."""
    return bool(_HOPELESS.fullmatch(reason))


def is_doubtful(reason: str) -> bool:
    """Whether a job that pends for this reason may never start."""
    return bool(_DOUBTFUL.fullmatch(reason))


def pending_reasons(ids: Collection[str]) -> dict[str, str]:
    """By id, why each job that pends does so. Empty if Slurm does not answer."""
    command = ["squeue", "-h", "-t", "PENDING", "-o", "%i %r", "-j", ",".join(ids)]
    with contextlib.suppress(OSError, subprocess.SubprocessError):
        listed = subprocess.run(command, capture_output=True, timeout=30, errors="replace").stdout
        lines = (line.strip().partition(" ") for line in listed.splitlines())
        return {job: reason for job, _, reason in lines if job in ids}
    return {}


def states_of(ids: Collection[str]) -> dict[str, str] | None:
    """The states of jobs by id, in any partition or cluster. None if Slurm does not answer."""
    command = ["squeue", "-h", "--all", "-t", "all", "-o", "%i %T", "-j", ",".join(ids)]
    for clusters in (["-M", "all"], []):  # the first needs accounting
        with contextlib.suppress(OSError, subprocess.SubprocessError):
            done = subprocess.run(
                [*command, *clusters], capture_output=True, timeout=30, errors="replace"
            )
            if not done.returncode or (not clusters and "Invalid job id" in done.stderr):
                lines = (line.strip().partition(" ") for line in done.stdout.splitlines())
                return {job: state for job, _, state in lines if job in ids}
    return None


def plain_id(printed: str) -> str:
    """The job id in what `sbatch --parsable` printed.

    That may be ID;cluster. Slurm's other commands then go to that cluster.
    """
    if not (match := re.fullmatch(r"(\d+);([\w.-]+)", printed)):
        return printed
    os.environ["SLURM_CLUSTERS"] = match[2]
    return match[1]


def restore_allocation_variables() -> None:
    """Snakemake's job step removes these, and without them Open MPI's mpirun aborts."""
    if not (job := os.environ.get("SLURM_JOB_ID")) or "SLURM_NODELIST" in os.environ:
        return
    with contextlib.suppress(psutil.Error):
        for variables in (parent.environ() for parent in psutil.Process().parents()):
            if variables.get("SLURM_JOB_ID") == job and "SLURM_NODELIST" in variables:
                os.environ.update({n: v for n, v in variables.items() if _ALLOCATION.fullmatch(n)})
                return
