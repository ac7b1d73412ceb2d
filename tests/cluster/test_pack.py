"""Short runs that share a job."""

import time

import pytest
from slurm_commands import GATED, both_profiles, job_of, on, queue, slurm

from manual import follow
from support import wait_for

pytestmark = pytest.mark.cluster


def jobs_used(project):
    texts = (path.read_text() for path in project.round.glob("runs/*/env.txt"))
    return {line for text in texts for line in text.split() if line.startswith("SLURM_JOB_ID=")}


@both_profiles
def test_runs_and_builds_share_a_few_jobs_and_keep_their_snapshots(project, profile):
    project.set(space={"n": {"int": [1, 40]}, "omp": [1, 2]}, args="score={n}{omp}", pack="2s")
    project.set(build="touch {build_dir}/{omp}", memory="200M")
    project.set(env={"ID": "{id}", "BUILT": "{build_dir}"})
    project.snakemake(*on(profile), cores=None)
    assert len(project.launches()) == len(project.runs()) == 80
    assert project.incumbent()["score"] == 402 and 2 <= len(jobs_used(project)) <= 20
    job = job_of(project, "000_rep001")
    assert "CPUs/Task=2" in job and "MinMemoryNode=500M" in job
    assert wait_for(lambda: not queue()) and not (project.round / "runs/.packs").exists()
    assert "Nothing to be done" in project.snakemake(*on(profile), cores=None)


def test_a_killed_job_loses_only_the_run_in_hand(project):
    script = GATED.replace("$ID = 000", "$ID -lt 3")
    project.table(*[""] * 6).set(command=["sh", "-c", script], budget=300, pack="5m")
    sweep = project.start(*on("slurm"), cores=None)
    job = project.path / "job.003"
    slurm("scancel", wait_for(lambda: job.exists() and job.read_text().strip()))
    wait_for(lambda: len(project.launches()) > 4, 120)
    project.write("go", "")
    output = sweep.communicate(timeout=120)[0]
    assert sweep.returncode == 0 and output.count("was lost") == 1, output
    assert sorted(project.launches()) == [f"00{n} 1" for n in (0, 1, 2, 3, 3, 4, 5)]
    assert [row["score"] for row in project.rows().values()] == ["1.000000"] * 6


def test_the_deadline_racing_and_capping_hold(project):
    project.table("0.05", *["0.2"] * 40, *["0.2", "2"] * 400, rep=4).set(
        command="sleep", measure="wall"
    )
    project.set(objective="min-elapsed", race=True, cutoff="fill", elapse=40, pack="10m")
    began = time.time()
    project.snakemake(*on("slurm", "--jobs", "2"), cores=None)
    assert time.time() < began + 42 and wait_for(lambda: not queue())
    assert {"raced", "capped"} < set(project.notes().values()) and project.incumbent()[
        "id"
    ] == "000"
    assert "TimeLimit=00:01:00" in job_of(project, "000_rep001")
    assert project.json("sensitivity.json")["status"] == "cutoff"


def test_groups_are_refused_with_a_pointer(project):
    flags = on("slurm", "--groups", "measure_run=g")
    assert "pack: 10m" in project.table("score=1").snakemake(*flags, cores=None, status=2)


def test_the_manuals_page(tmp_path):
    project = follow("docs/tasks/cluster.md", tmp_path)
    assert len(project.runs()) == 45 and len(jobs_used(project)) <= 4
