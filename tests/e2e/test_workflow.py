"""Sweeps through the real `snakemake`."""

import os
import shutil
import subprocess
import sys
import time
from datetime import datetime

import pytest

from deadlines import busy_loops
from support import BIN, CHECKOUT, HOST, Project, wait_for

SNAPSHOT = {"meta.json", "argv.txt", "stdout.txt", "stderr.txt", "env.txt", "status.txt"}


def test_the_documented_rows_to_the_byte(project):
    project.table("elapsed=0.4/0.502463/0.6 score=1/2816.997184/9999", "sleep=60", rep=3)
    project.set(budget=2).snakemake(cores=1)
    assert (project.round / "results.csv").read_bytes() == (
        b"id,elapsed,correct,score,exit_code,rep_done,run_id,notes\n"
        b"000,0.502463,1,2816.997184,0,3,000_rep002,ok\n"
        b"001,2.000000,0,0,124,1,001_rep001,timeout\n"
    )
    assert not (project.round / "runs" / "001_rep002").exists()


@pytest.mark.slow
def test_each_aggregation_and_incumbent_rule(tmp_path):
    project = Project(tmp_path / "my sweeps, déjà vu")
    project.table(
        "elapsed=3/1/2 score=10/20/30",
        {"args": "elapsed=4/3/1/2 score=1/2/3/4", "rep": 4},
        "elapsed=1/0.1/3 score=500 exit=0/3/0",
        "elapsed=1 score=600 correct=1/1/0",
        "score=700 exit=3",
        "score=nan",
        "it's",
        "elapsed=1 score=30",
        "elapsed=1 score=31",
        rep=3,
    )
    output = project.snakemake(cores=1)
    assert project.text("results.csv").splitlines()[1:] == [
        "000,2.000000,1,30.000000,0,3,000_rep003,ok",
        "001,2.500000,1,2.000000,0,4,001_rep002,ok",
        "002,2.000000,0,500.000000,3,3,002_rep002,failed",
        "003,1.000000,0,600.000000,0,3,003_rep003,incorrect",
        "004,10.000000,0,0,3,3,004_rep001,failed",
        "005,10.000000,0,0,0,3,005_rep001,no-measurement",
        "006,10.000000,0,0,2,1,006_rep001,invalid-config",
        "007,1.000000,1,30.000000,0,3,007_rep002,ok",
        "008,1.000000,1,31.000000,0,3,008_rep002,ok",
    ]
    assert project.launches() == sorted(project.launches())
    history = (project.path / "state" / "history.jsonl").read_text().splitlines()
    assert ['"id": "000"' in history[0], '"id": "008"' in history[1], len(history)] == [1, 1, 2]
    best = project.incumbent()
    assert (best["source_sweep"], best["source_run"]) == ("round-001", "008_rep002")
    assert best["params"] == {"elapsed": 1, "score": 31} and best["env"]["ID"] == "008"
    assert datetime.fromisoformat(best["updated_at"]).tzinfo
    assert {"resource.json", *SNAPSHOT} <= set(os.listdir(project.round / "runs" / "000_rep001"))
    assert project.json("sensitivity.json")["status"] == "complete"
    assert len(output.splitlines()) < 23 and "solver.py elapsed=1 score=31" in output
    assert "anneal" not in output + project.text("round.json")

    assert "Nothing to be done" in project.snakemake()
    project.table("elapsed=1 score=31").snakemake()
    assert (project.round_name, project.incumbent()) == ("round-002", best)
    project.snakemake("--config", "objective=min-score")
    assert (project.incumbent()["source_sweep"], project.incumbent()["id"]) == ("round-001", "001")


@pytest.mark.parametrize("cores", [1, 2])
@pytest.mark.slow
def test_results_grow_while_the_sweep_runs_and_a_second_sweep_is_refused(project, cores):
    wait = 'echo "#TUNE score=$0" >&2; until test -e "go$0"; do sleep 0.02; done'
    project.table("1", "2", "3").set(command=["sh", "-c", wait], budget=100).write("go1", "")
    sweep = project.start(cores=cores)
    try:
        wait_for(project.incumbent)
        assert list(project.rows()) == ["000"]
        wait_for((project.round / "report.html").exists)
        progress = project.json("sensitivity.json")
        assert (progress["status"], progress["heatmaps"]) == ("running", [])
        assert 'http-equiv="refresh"' in project.text("report.html")
        if cores == 1:
            assert "another sweep is running" in project.snakemake(status=2)
            assert "round-001 running" in project.cli("sensitivity", "sweeps/latest")
        project.write("go2", "")
        wait_for(lambda: project.incumbent()["score"] == 2)
        assert list(project.rows()) == ["000", "001"]
    finally:
        project.write("go2", "").write("go3", "")
    assert sweep.wait(60) == 0 and len(project.rows()) == 3
    assert 'http-equiv="refresh"' not in project.text("report.html")


@pytest.mark.slow
def test_the_cutoff_keeps_an_unbroken_prefix(project):
    project.table(*["sleep=0.4 score=1"] * 5000).set(budget=1, timeout=30, elapse=15)
    began = time.monotonic()
    project.snakemake()
    assert 10 < time.monotonic() - began < 15
    measured = sorted(project.rows())
    assert len(measured) > 5 and measured == [f"{number:03d}" for number in range(len(measured))]
    assert f"anytime cutoff before id {len(measured):03d}" in project.text("errors.log")
    assert len(os.listdir(project.round / "runs")) == len(measured)
    assert project.json("sensitivity.json")["status"] == "cutoff"


@pytest.mark.slow
def test_a_run_stopped_by_the_deadline_is_no_evidence_and_is_measured_on_a_rerun(project):
    script = 'echo "$ID $REP" >> launches.log; test $REP = 1 -o -e go || sleep 99; echo "#TUNE score=1" >&2'  # noqa: E501
    project.table("", rep=2).set(command=["sh", "-c", script], budget="1h", cutoff="fill")
    project.snakemake("--config", "elapse=10")
    assert project.rows() == {} and project.processes() == []
    assert os.listdir(project.round / "runs") == ["000_rep001"]
    project.write("go", "").snakemake()
    assert project.notes() == {"000": "ok"}
    assert sorted(project.launches()) == ["000 1", "000 2", "000 2"]


ALONE = """
mkdir "busy.$ID"; sleep 0.1
echo "#TUNE score=$OMP_NUM_THREADS company=$(ls -d busy.* | wc -l) mkl=${MKL_NUM_THREADS:-0}" >&2
sleep 0.1; rmdir "busy.$ID"
"""


def company(project):
    metas = (project.json(f"runs/{row['run_id']}/meta.json") for row in project.rows().values())
    return {meta["name"]: meta["measure"]["metrics"]["company"] for meta in metas}


@pytest.mark.slow
def test_a_run_takes_its_cores_and_sees_its_true_omp(project):
    project.table(*({"omp": omp} for omp in (1, 1, 2, 8, 1))).set(command=["sh", "-c", ALONE])
    output = project.set(objective="min-elapsed").snakemake()
    scores = {name: float(row["score"]) for name, row in project.rows().items()}
    assert scores == {"000": 1, "001": 1, "002": 2, "003": 8, "004": 1}
    assert [company(project)[name] for name in ("002", "003", "004")] == [1, 1, 1]
    assert "OMP_NUM_THREADS=8\n" in project.text("runs/003_rep001/env.txt")
    assert "mkl=0" in project.text("runs/000_rep001/stderr.txt")
    assert output.count("run alone") == 1 and output.count("exclusive: true") == 1


@pytest.mark.slow
def test_exclusive_runs_one_at_a_time(project):
    project.table("", "", "", "").set(command=["sh", "-c", ALONE], objective="min-elapsed")
    assert "share the machine" not in project.set(exclusive=True).snakemake(cores=4)
    assert set(company(project).values()) == {1}


@pytest.mark.slow
def test_many_cores_fit_under_a_low_limit_on_open_files(project):
    project.table(*[""] * 64).set(
        command=["sh", "-c", 'sleep 1; echo "#TUNE score=$(ulimit -n)" >&2']
    )
    project.call(["sh", "-c", 'ulimit -Sn 128; exec "$@"', "sh", *project.argv(cores=64)])
    assert [row["score"] for row in project.rows().values()] == ["128.000000"] * 64


@pytest.mark.slow
def test_a_draw_of_two_million_values_starts_before_it_is_all_made(project):
    space = {f"p{n}": {"float": [0, 1]} for n in range(200)}
    project.set(space=space, search="random", samples=10_000, command="true", measure="wall")
    output = project.set(objective="min-elapsed", cutoff="fill", elapse=10).snakemake()
    assert "10,000 configs" in output and 0 < len(project.rows()) < 10_000
    assert len(project.text("configs.tsv").splitlines()) < 2_000


@pytest.mark.slow
def test_builds_are_jobs_of_their_own(project):
    build = 'echo $0 >> builds.log; test $0 != bad || { echo boom >&2; exit 7; }; cp solver.py "$1"'
    project.set(
        space={"flag": ["a", "bad", "b"], "score": [1, 2]},
        build=["sh", "-c", build, "{flag}", "{build_dir}"],
        command=[sys.executable, "{build_dir}/solver.py"],
        args="score={score}",
        rep=2,
    )
    assert project.snakemake("--dag").count("build_program") == 3
    project.snakemake()
    assert sorted((project.path / "builds.log").read_text().split()) == ["a", "b", "bad"]
    failed = [row for row in project.rows().values() if row["notes"] != "ok"]
    assert [(row["notes"], row["exit_code"]) for row in failed] == [("build-failed", "7")] * 2
    assert "boom" in project.text(f"runs/{failed[0]['run_id']}/stderr.txt")


@pytest.mark.slow
def test_no_rerun_repeats_or_touches_a_measurement(project, tmp_path):
    project.table("score=1", "score=2", rep=2).snakemake()
    before, results = project.snapshots(), project.text("results.csv")
    project.snakemake("--forceall")
    shutil.rmtree(project.path / ".snakemake")
    shutil.move(project.path, tmp_path / "elsewhere")
    moved = Project(tmp_path / "elsewhere")
    assert "Nothing to be done" in moved.snakemake()
    assert (moved.snapshots(), moved.text("results.csv")) == (before, results)
    assert len(moved.launches()) == 4


COUNT_JOBS = f"""
include: {str(CHECKOUT / "Snakefile")!r}
rule all:
    input: rules.sweep_all.input
onsuccess:
    import gc, snakemake.jobs
    gc.collect()
    print("jobs held:", sum(type(one) is snakemake.jobs.Job for one in gc.get_objects()))
"""


@pytest.mark.slow
def test_a_long_sweep_outlives_the_forgetting_of_finished_jobs(project):
    project.table(*(f"-n {n}" for n in range(400))).set(command="true", measure="wall")
    project.set(objective="min-elapsed").write("Snakefile", COUNT_JOBS)
    output = project.call([BIN / "snakemake", "--cores", "1", "--configfile", "sweep.yaml"])
    assert list(project.notes().items()) == [(f"{n:03d}", "ok") for n in range(400)]
    # Each config is two jobs, and they are forgotten 500 at a time.
    assert 0 < int(output.partition("jobs held:")[2].split()[0]) < 650
    assert "warning: Snakemake" not in output


def test_a_dry_run_shows_the_plan_and_writes_nothing(project):
    output = project.table("score=1", "score=2", rep=3).snakemake("-n")
    for expected in (
        "2 configs, 6 runs",
        "solver.py score=1",
        "Worst case: 30s",
        "001  3 runs  score=2",
        "with ID=000 REP=1",
    ):
        assert expected in output
    assert output.index("Plan for") < 200 and "measure_run" not in output
    assert not (project.path / "sweeps").exists() and not (project.path / "state").exists()


@pytest.mark.slow
def test_snakemakes_own_views_list_the_whole_round(project):
    project.table(*(f"score={n}" for n in range(40))).snakemake()
    before = project.snapshots()
    listed = [line for line in project.snakemake("--summary").splitlines() if "measure_run" in line]
    assert len(listed) == 40 and all("\tok\t" in line for line in listed)
    project.snakemake("--report", "all.html")
    page = (project.path / "all.html").read_text()
    assert "report.html" in page and "measure_run" in page
    assert project.snapshots() == before


def test_bad_input_and_no_winner_end_with_a_short_message(project):
    output = project.table("score=1").snakemake("--config", "budgett=3", status=2)
    assert output.splitlines()[-1] == "error: unknown setting 'budgett'. Did you mean 'budget'?"
    assert not (project.path / "sweeps").exists()
    output = project.table("exit=3").snakemake(status=1)
    assert "error: no config was correct" in output and "solver.py exit=3" in output
    assert output.splitlines()[-1].endswith("retry=failed")
    assert project.incumbent() is None


@pytest.mark.slow
def test_a_module_feeds_a_downstream_rule(project):
    project.table("score=1", "score=7").write("Snakefile", HOST)
    project.call([BIN / "snakemake", "--cores", "2"])
    assert "score=7" in (project.path / "best.txt").read_text()
    assert "Nothing to be done" in project.call([BIN / "snakemake", "--cores", "2"])


@pytest.mark.slow
def test_a_module_that_is_cut_off_still_feeds_it(project):
    project.table("score=7", *["sleep=99"] * 9, rep=3).set(budget=100, cutoff="fill", elapse=10)
    project.write("Snakefile", HOST).call([BIN / "snakemake", "--cores", "4"])
    assert "score=7" in (project.path / "best.txt").read_text()
    assert len(os.listdir(project.round / "runs")) == 3 and project.processes() == []


@pytest.mark.slow
def test_a_clone_runs_its_example(tmp_path):
    clone = tmp_path / "clone"
    for name in ("workflow", "scripts", "config", "profiles"):
        shutil.copytree(CHECKOUT / name, clone / name)
    shutil.copy(CHECKOUT / "Snakefile", clone)
    done = subprocess.run(
        [BIN / "snakemake", "--cores", "2", "--config", "samples=3", "rep=1"],
        cwd=clone,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    written = set(os.listdir(clone / "sweeps" / "latest"))
    assert {"results.csv", "sensitivity.json", "leaderboard.csv", "report.html"} <= written
    assert (clone / "state" / "incumbent.json").exists()


@pytest.mark.slow
def test_a_program_that_ignores_its_parameters_is_not_called_better(project):
    noise = "import random, sys; print(f'#TUNE score={random.Random(sys.argv[1]).gauss(100, 5)}', file=sys.stderr)"  # noqa: E501
    project.set(space={"n": {"int": [1, 20]}}, baseline={"n": 1}, rep=5, args="{id}-{rep}-{n}")
    output = project.set(command=[sys.executable, "-IS", "-c", noise]).snakemake()
    winner = project.json("winner.json")
    assert winner["confirmed"] and winner["baseline"]["verdict"] == "unclear"
    assert "better than" not in output and len(winner["rivals"]) > 15
    assert "Nothing to be done" in project.snakemake()


@pytest.mark.slow
def test_other_load_on_the_machine_gets_a_warning(project):
    project.table("sleep=2 score=1").set(objective="min-elapsed", exclusive=True)
    with busy_loops(1 + os.cpu_count() // 10):
        assert "other processes kept" in project.snakemake()
