"""Each example at a small size; its winner is then run again from incumbent.json alone."""

import os
import shutil
import subprocess

import pytest

from support import CHECKOUT, Project


@pytest.fixture
def example(tmp_path):
    def sweep(name, *settings):
        ignored = shutil.ignore_patterns("sweeps", "state", ".snakemake")
        shutil.copytree(CHECKOUT / "examples", tmp_path / "examples", ignore=ignored)
        project = Project(tmp_path / "examples" / name)
        shutil.copy(CHECKOUT / "examples" / name / "sweep.yaml", project.path)
        project.cli("sweep", "--configfile", "sweep.yaml", "--cores", "2", "--config", *settings)
        best = project.incumbent()
        env = os.environ | {"OMP_NUM_THREADS": str(best["omp"])} | best["env"]
        again = subprocess.run(
            best["command"], cwd=best["cwd"], env=env, capture_output=True, check=True
        )
        return project, best, again

    return sweep


def test_xz(example):
    project, best, again = example("xz", "samples=4")
    assert set(project.notes().values()) == {"ok"} and best["params"]["preset"] == 6
    assert len(again.stdout) / os.path.getsize("/bin/bash") == pytest.approx(
        best["score"], abs=0.001
    )


def test_kernel(example):
    project, best, again = example("kernel", "samples=12", "rep=1")
    assert set(project.notes().values()) == {"ok"} and best["params"]["flags"] != "-O0"
    assert len(os.listdir(project.round / "builds")) == 3 and b"gflops=" in again.stderr
    assert "gflops" in project.text("leaderboard.csv")


def test_regex(example):
    _, best, again = example("regex", "samples=16", "rep=1")
    assert best["score"] < 17 and b"tour is valid" in again.stdout
