"""What the cluster tests share."""

import subprocess

import pytest

from support import CHECKOUT

both_profiles = pytest.mark.parametrize("profile", ["slurm", "cluster-generic"])

#: Waits for the file `go`. On TERM it reports a fine score, which must never count.
GATED = """
trap 'echo "#TUNE score=999" >&2; exit 0' TERM
echo "$ID $REP" >> launches.log; echo $SLURM_JOB_ID > "job.$ID"
until test -e go -o $ID = 000; do sleep 0.1; done
echo "#TUNE score=1" >&2
"""


def slurm(*argv):
    return subprocess.run(argv, capture_output=True, text=True, check=True).stdout.strip()


def queue():
    return slurm("squeue", "-h", "-o", "%i").split()


def on(profile, *extra):
    return ("--profile", CHECKOUT / "profiles" / profile, *extra)


def job_of(project, run):
    env = dict(line.split("=", 1) for line in project.text(f"runs/{run}/env.txt").splitlines())
    return slurm("scontrol", "show", "job", env["SLURM_JOB_ID"])
