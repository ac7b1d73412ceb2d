"""Against the real Slurm of slurm.sh: two nodes with two CPUs each."""

import os
import shutil
import signal
import time

import pytest
from slurm_commands import GATED, both_profiles, job_of, on, queue, slurm

from support import BIN, CHECKOUT, HOST, Project, wait_for

pytestmark = pytest.mark.cluster
TOO_LONG = ("measure_run:slurm_partition=short", "measure_run:runtime=9")


@both_profiles
def test_the_rows_are_those_of_a_local_sweep(tmp_path, profile):
    results = []
    site = on(
        profile, "--default-resources", "slurm_extra='--nice=5 --no-kill'", "mem_mb_per_cpu=300"
    )
    for place, flags, cores in (("local", (), 2), ("the cluster", site, 1)):
        project = Project(tmp_path / place)
        rows = ["elapsed=1/3 score=4/5", {"args": "elapsed=2 score=7", "omp": 2, "rep": 1}]
        project.table(*rows, "elapsed=1 exit=0/3 score=9", rep=2).set(budget=100)
        project.snakemake(*flags, cores=cores)
        results.append((project.rows(), project.incumbent()["id"]))
    assert results[0] == results[1] and len(results[0][0]) == 3
    job = job_of(project, "001_rep001")
    assert "CPUs/Task=2" in job and "Nice=5" in job and "TimeLimit=00:04:00" in job
    assert "OMP_NUM_THREADS=2\n" in project.text("runs/001_rep001/env.txt")


def test_a_host_workflows_job_gets_the_winner_on_a_node(project):
    project.table("score=1", "score=7").set(budget=100).write("Snakefile", HOST)
    project.call([BIN / "snakemake", *on("cluster-generic")])
    assert "score=7" in (project.path / "best.txt").read_text()


def test_a_race_over_instances_and_its_held_out_test(project):
    for name, size in {"in/a b.txt": 1, "in/é.txt": 10, "unseen/c.txt": 100}.items():
        project.write(name, f"{size}\n")
    project.table("1", "2").set(
        command=["sh", "-c", 'read size; echo "#TUNE score=$(($0 * size))" >&2'],
        stdin="{instance}",
        instances="in",
        test_instances="unseen",
        race=True,
        budget=100,
    )
    project.snakemake(*on("cluster-generic"), cores=None)
    best, (tested,) = project.incumbent(), project.runs("test")
    assert (best["id"], best["score"], best["instances_done"]) == ("001", 11, 2)
    assert (tested["id"], tested["instance"]) == ("001", "unseen/c.txt")
    assert project.json("winner.json")["test"]["estimate"] == 200
    assert "SLURM_JOB_ID=" in project.text(f"runs/{tested['run_id']}/env.txt")


def test_files_and_own_folders_with_confirmation(project):
    script = '#!/bin/sh\necho $(($(cat n.txt) * $(cat "$1"))) > result\n'
    project.write("program", script, executable=True).write("n.in", "{n}").write("in/a b", "10")
    project.set(
        space={"n": [1, 2]},
        command="./program {instance}",
        instances="in",
        files={"n.txt": "n.in"},
        cwd="{run_dir}",
        measure="file:result",
        confirm=2,
        budget=100,
    )
    project.snakemake(*on("cluster-generic"), cores=None)
    best, fresh = project.incumbent(), project.runs("confirm")
    assert (best["score"], best["files"]) == (20, {"n.txt": "2"}) and best["confirmed"]
    assert fresh and not (project.path / "result").exists()
    for run in fresh:
        assert float(project.text(f"runs/{run['run_id']}/result")) == float(run["score"])
        assert "SLURM_JOB_ID=" in project.text(f"runs/{run['run_id']}/env.txt")


def mpi_example(tmp_path):
    project = Project(tmp_path / "mpi")
    shutil.copytree(CHECKOUT / "examples" / "mpi", project.path, dirs_exist_ok=True)
    return project


def assert_true_ranks(project):
    assert set(project.notes().values()) == {"ok"}
    metas = [project.json(f"runs/{row['run_id']}/meta.json") for row in project.rows().values()]
    assert {(m["ranks"], m["measure"]["metrics"]["world"]) for m in metas} == {(1, 1), (2, 2)}


@both_profiles
def test_mpi_ranks_are_real_and_exclusive_takes_the_node(tmp_path, profile):
    project = mpi_example(tmp_path)
    project.snakemake(*on(profile), cores=None)
    assert_true_ranks(project)
    assert "OverSubscribe=NO" in job_of(project, "000_rep001")


def test_inside_one_allocation(tmp_path):
    project = mpi_example(tmp_path)
    project.call(["sbatch", "--wait", "sweep.sbatch"])
    assert_true_ranks(project)
    assert "deadline in 4m" in next(project.path.glob("slurm-*.out")).read_text()


@both_profiles
def test_the_deadline_cancels_our_jobs_and_only_ours(project, profile):
    other = slurm("sbatch", "--parsable", "-o", "/dev/null", "-N1", "-c2", "--wrap", "sleep 300")
    project.table(*[""] * 12).set(command=["sh", "-c", GATED], budget=300, cutoff="fill", elapse=40)
    began = time.time()
    project.snakemake(*on(profile), cores=None)
    for name in ("results.csv", "sensitivity.json", "report.html"):
        assert (project.round / name).stat().st_mtime < began + 40
    assert project.json("sensitivity.json")["status"] == "cutoff"
    assert not slurm("squeue", "-h", "-t", "PENDING") and len(project.launches()) < 12
    wait_for(lambda: queue() == [other], 40)
    assert project.notes() == {"000": "ok"}


def test_a_job_that_starts_late_launches_nothing(project):
    slurm("sbatch", "-o", "/dev/null", "-N2", "--exclusive", "--wrap", "sleep 15")
    project.table("score=1", "score=2").set(budget=90, elapse=102)
    project.snakemake(*on("cluster-generic"), cores=None)
    assert project.launches() == [] and "anytime cutoff" in project.text("errors.log")


@both_profiles
def test_a_cancelled_job_is_no_evidence_and_runs_again(project, profile):
    project.table("", "", "").set(command=["sh", "-c", GATED], budget=300)
    sweep = project.start(*on(profile), cores=None)
    job = project.path / "job.001"
    slurm("scancel", wait_for(lambda: job.exists() and job.read_text().strip()))
    wait_for(lambda: project.launches().count("001 1") == 2, 120)
    project.write("go", "")
    output = sweep.communicate(timeout=120)[0]
    assert sweep.returncode == 0 and "was lost" in output, output
    assert [row["score"] for row in project.rows().values()] == ["1.000000"] * 3


def test_a_killed_submitter_is_resumed_by_the_same_command(project):
    project.table(*[""] * 6).set(command=["sh", "-c", GATED], budget=300)
    sweep = project.start(*on("slurm"), cores=None)
    wait_for(lambda: "000 1" in project.launches() and len(project.launches()) == 5, 120)
    os.killpg(sweep.pid, signal.SIGKILL)
    sweep.communicate()
    old = set(queue())
    again = project.start(*on("slurm"), cores=None)
    wait_for(lambda: not old & set(queue()), 90)
    project.write("go", "")
    output = again.communicate(timeout=180)[0]
    assert again.returncode == 0, output
    assert [row["score"] for row in project.rows().values()] == ["1.000000"] * 6
    assert project.launches().count("000 1") == 1 and project.round_name == "round-001"


@pytest.mark.parametrize(
    ("profile", "omp", "flags", "cause"),
    [
        ("slurm", 1, ("--set-resources", "measure_run:slurm_partition=nowhere"), "partition"),
        ("slurm", 64, (), "PartitionConfig"),
        ("cluster-generic", 64, (), "PartitionConfig"),
        ("slurm", 1, ("--set-resources", *TOO_LONG), "PartitionTimeLimit"),
    ],
)
def test_a_job_that_cannot_start_stops_with_its_cause(project, profile, omp, flags, cause):
    project.table("score=1").sweep()
    project.table("score=1", {"args": "score=2", "omp": omp})
    output = project.snakemake(*on(profile, *flags), cores=None, status=1)
    assert cause in output and "Check the partition" in output.splitlines()[-1]
    assert project.notes() == {"000": "ok"} and wait_for(lambda: not queue())
