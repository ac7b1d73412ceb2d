"""What sites differ in: memory, accounting, Open MPI, and commands that fail for a while."""

import os
import shutil
import sys

import pytest
from slurm_commands import GATED, both_profiles, job_of, on, slurm

from support import wait_for

pytestmark = pytest.mark.cluster


def failing_at_first(project, monkeypatch, command, message, times):
    """The real command, but for its first calls that name a job or submit one."""
    project.write(
        f"bin/{command}",
        f"""#!/bin/sh
case "$*" in *--parsable*|*"-t all"*)
    echo >> {project.path}/calls
    test $(wc -l < {project.path}/calls) -gt {times} || {{ echo "{message}" >&2; exit 1; }};;
esac
exec {shutil.which(command)} "$@"
""",
        executable=True,
    )
    monkeypatch.setenv("PATH", f"{project.path}/bin:{os.environ['PATH']}")


def test_memory_is_the_limit_and_the_request(project):
    hold = "import sys; held = b'x' * (int(sys.argv[1]) << 20)"
    project.table("10", "300").set(command=[sys.executable, "-c", hold], memory="100M")
    project.set(measure="wall", objective="min-elapsed").snakemake(*on("slurm"), cores=None)
    assert project.notes() == {"000": "ok", "001": "out-of-memory"}
    assert "MinMemoryNode=400M" in job_of(project, "000_rep001")


def test_memory_set_for_the_rule_wins_over_the_profiles(project):
    flags = on("slurm", "--set-resources", "measure_run:mem_mb=8000")
    project.table("score=1").snakemake(*flags, cores=None)
    assert "MinMemoryNode=8000M" in job_of(project, "000_rep001")


def test_a_job_that_sacct_calls_cancelled_by_someone_runs_again(project):
    project.table({"id": "001"}).set(command=["sh", "-c", GATED], budget=300)
    sweep = project.start(*on("slurm", "--slurm-status-command", "sacct"), cores=None)
    job = project.path / "job.001"
    slurm("scancel", first := wait_for(lambda: job.exists() and job.read_text().strip()))
    wait_for(lambda: len(project.launches()) == 2, 120)
    assert "CANCELLED by" in slurm("sacct", "-XnP", "-o", "state", "-j", first)
    project.write("go", "")
    assert sweep.wait(120) == 0 and project.notes() == {"001": "ok"}
    sweep.communicate()


def test_open_mpis_mpirun_finds_its_allocation(project):
    # mpirun listens on every address, so it gets a network with loopback alone. The test
    # cluster's nodes are all this host, under other names.
    script = 'ip link set lo up; SLURM_NODELIST=${SLURM_NODELIST:+$(hostname)} exec "$@"'
    alone = ["unshare", "--net", "sh", "-c", script, "sh"]
    mpirun = "mpirun.openmpi --allow-run-as-root --mca plm isolated --bind-to none -n {ranks}"
    report = ["sh", "-c", 'echo "#TUNE score=$OMPI_COMM_WORLD_SIZE" >&2']
    project.table({"ranks": 2}).set(launcher=[*alone, *mpirun.split()], command=report, budget=60)
    project.snakemake(*on("slurm"), cores=None)
    assert project.incumbent()["score"] == 2


@both_profiles
def test_a_limit_on_submissions_is_waited_out(project, monkeypatch, profile):
    failing_at_first(project, monkeypatch, "sbatch", "error: AssocMaxSubmitJobLimit", 1)
    output = project.table("score=1").snakemake(*on(profile), cores=None)
    assert project.notes() == {"000": "ok"} and "the sweep waits" in output and "lost" not in output


def test_a_job_is_not_taken_for_dead_when_squeue_times_out(project, monkeypatch):
    failing_at_first(project, monkeypatch, "squeue", "Socket timed out on send/recv operation", 2)
    output = project.table("score=1 sleep=3").snakemake(*on("cluster-generic"), cores=None)
    assert project.launches() == ["000 1"] and "lost" not in output


def test_a_resumed_sweep_needs_no_cancel_command(project):
    flags = ("--executor", "cluster-generic", "--jobs", "2", "--seconds-between-status-checks", "1")
    flags += ("--cluster-generic-submit-cmd", "sbatch --parsable -o /dev/null")
    project.table({"id": "001"}).set(command=["sh", "-c", GATED], budget=300)
    sweep = project.start(*flags, cores=None)
    wait_for(project.launches)
    sweep.kill()
    sweep.communicate()
    again = project.start(*flags, cores=None)
    wait_for(lambda: len(project.launches()) == 2)
    project.write("go", "")
    assert again.wait(60) == 0 and project.notes() == {"001": "ok"}
    again.communicate()


def test_a_program_that_differs_on_the_nodes_is_no_change(project):
    # As /bin/sh can: this path is the process's own command line.
    project.table("score=1").set(inputs=["/proc/self/cmdline"])
    output = project.snakemake(*on("cluster-generic"), cores=None)
    assert project.notes() == {"000": "ok"} and "another file on the nodes" in output
