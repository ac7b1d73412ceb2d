"""Each example at a small size; its winner is then run again from incumbent.json alone."""

import os
import shutil
import subprocess
import sys

import pytest

from support import BIN, CHECKOUT, Project

pytestmark = pytest.mark.slow


@pytest.fixture
def example(tmp_path):
    def sweep(name, *settings, generator=None, help_of=None):
        ignored = shutil.ignore_patterns("sweeps", "state", ".snakemake", "formulas", "cases")
        shutil.copytree(CHECKOUT / "examples", tmp_path / "examples", ignore=ignored)
        project = Project(tmp_path / "examples" / name)
        shutil.copy(CHECKOUT / "examples" / name / "sweep.yaml", project.path)
        if generator:
            project.call([sys.executable, *generator.split()])
        if help_of:
            project.write("space.yaml", project.cli("space", "--", *help_of.split()))
        project.cli("sweep", "--configfile", "sweep.yaml", "--cores", "2", "--config", *settings)
        best = project.incumbent()
        if "service" in best:
            return (
                project,
                best,
                project.call(["sh", "-c", "snakesweep best > best.sh && sh best.sh"]),
            )
        env = os.environ | {"OMP_NUM_THREADS": str(best["omp"])} | best["env"]
        with open(best["stdin"] or os.devnull) as stdin:
            again = subprocess.run(
                best["command"], cwd=best["cwd"], env=env, stdin=stdin, capture_output=True
            )
        assert again.returncode in project.settings().recipe.ok_exit, again.stderr
        return project, best, again

    return sweep


def test_xz(example):
    small = "space={preset: [0, 6], finder: [hc4], lc: [3]}"
    project, best, again = example("xz", small, "rep=1", "require=elapsed < 9", "confirm=false")
    assert best["params"]["preset"] == 6 and len(again.stdout) == best["metrics"]["stdout_bytes"]
    assert f"\n{best['id']},6," in project.text("pareto.csv")


def test_kernel(example):
    project, best, again = example("kernel", "samples=12", "rep=1")
    assert set(project.notes().values()) == {"ok"} and best["params"]["flags"] != "-O0"
    assert len(os.listdir(project.round / "builds")) == 3 and b"gflops=" in again.stderr
    assert "gflops" in project.text("leaderboard.csv")


def test_sizes(example):
    project, _, again = example("sizes", "instances=[32, 96]", "max_runs=40")
    table = [line.split(",") for line in project.text("winners.csv").splitlines()]
    assert [row[0] for row in table] == ["instance", "32", "96"] and all(row[1] for row in table)
    assert float(again.stdout) > 0 and "incorrect" not in project.notes().values()


def test_regex(example):
    _, best, again = example("regex", "samples=16", "rep=1")
    assert best["score"] < 17 and b"tour is valid" in again.stdout


def test_minisat(example):
    project, best, again = example(
        "minisat", "samples=4", "confirm=4", generator="make_formulas.py 8 60"
    )
    assert set(project.notes().values()) <= {"ok", "raced", "capped"}
    assert best["instances_done"] == 6 and b"SATISFIABLE" in again.stdout
    assert project.json("winner.json")["test"]["instances_done"] == 2


def test_cadical(example):
    project, best, again = example(
        "cadical",
        "deadline=20s",
        generator="../minisat/make_formulas.py 8 60",
        help_of="cadical --help",
    )
    assert len(best["params"]) > 100 and b"SATISFIABLE" in again.stdout
    assert len(project.cli("sensitivity").splitlines()) < 120


def test_gcc(example):
    project, best, _ = example("gcc", "deadline=25s", help_of="gcc -O2 -Q --help=optimizers")
    changes = project.json("winner.json")["changes"]
    assert len(best["build"]) == 6 + len(changes)


def test_levels(example):
    project, best, _ = example("levels", "deadline=15s", "fidelity={steps: [3000, 30000]}")
    assert best["command"][-2:] == ["--steps", "30000"] and "raced" in project.notes().values()


def test_redis(example):
    project, best, again = example(
        "redis", "samples=3", "rep=1", "confirm=false", "require=p99_ms < 999"
    )
    assert best["score"] > 0 and '"SET"' in again and "service_cpu_sec" in project.text("runs.csv")


def test_contest(example):
    project, best, again = example("contest", "samples=5", generator="make_cases.py 8")
    test = project.json("winner.json")["test"]
    assert best["instances_done"] == 6 and test["instances_done"] == 2 and test["estimate"] > 0
    run = f"runs/{best['source_run']}"
    assert again.stdout.decode() == project.text(f"{run}/stdout.txt")
    assert project.text(f"{run}/judge-stdout.txt").startswith("Score = ")


def test_ngspice(example):
    space = "space={method: [trap], reltol: [1e-3], trtol: [7], max_step: [30p, 100p]}"
    project, best, again = example("ngspice", space, "rep=1", "confirm=false")
    assert sorted(project.notes().values()) == ["incorrect", "ok", "ok"]
    assert best["params"]["max_step"] == "30p" and b"cycles " in again.stdout
    assert " 0 30p uic" in best["files"]["ring.cir"] and "w={2*wn}" in best["files"]["ring.cir"]
    assert not (project.path / "ring.raw").exists()
    assert not (project.round / "runs/000_rep001/ring.raw").exists()


def test_host(tmp_path):
    ignored = shutil.ignore_patterns("sweeps", "state", ".snakemake", "results")
    project = Project(tmp_path / "host")
    shutil.copytree(CHECKOUT / "examples/host", project.path, ignore=ignored, dirs_exist_ok=True)
    small = ("size=20000", "tuning={rep: 1, samples: 3, confirm: false}")
    project.call([BIN / "snakemake", "--cores", "2", "--config", *small])
    cutoff = project.incumbent()["params"]["cutoff"]
    assert (project.path / "results/tuned.h").read_text() == f"#define CUTOFF {cutoff}\n"
    assert set(project.notes().values()) == {"ok"}
