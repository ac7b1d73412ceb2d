"""Sweeps inside other workflows, and under a Snakemake that has changed."""

import importlib.util
import json
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support import BIN, CHECKOUT, wait_for

SNAKEMAKE = [BIN / "snakemake", "--cores"]
SNAKEFILE = str(CHECKOUT / "workflow" / "Snakefile")


def module(name, source=SNAKEFILE, **settings):
    return f"""
module {name}:
    snakefile: {source!r}
    config: config | {settings!r}
use rule * from {name} as {name}_*
"""


def host(project, *parts):
    return project.write("Snakefile", 'configfile: "sweep.yaml"\n' + "".join(parts))


def status(project, out):
    return json.loads((project.path / out / "latest" / "round.json").read_text())["status"]


OWN_RULES = """
import gc, os, signal

if workflow.is_main_process:
    os.environ["MAIN"] = str(os.getpid())
    gc.disable()
    WOKEN, wake = os.pipe2(os.O_NONBLOCK)
    signal.set_wakeup_fd(wake)
    signal.signal(signal.SIGUSR1, lambda *_: print("host: handled"))

use rule measure_run from tune as tune_measure_run with:
    retries: 0

rule all:
    default_target: True
    input: "aside.txt", "best.json"

rule aside:
    output: "aside.txt"
    shadow: "minimal"
    threads: 0
    run:
        assert os.environ["MAIN"] != str(os.getpid())
        os.kill(int(os.environ["MAIN"]), signal.SIGUSR1)
        shell("pwd > {output}")

rule best:
    input: tune.winner
    output: touch("best.json")
    params: warned=lambda wildcards: [logger.warning("host: mind") for _ in range(2)]
    shell: "cp {input:q} {output}"

onsuccess:
    scheduler = workflow.scheduler
    assert scheduler.job_rate_limiter and scheduler._job_selector == scheduler._scheduler.select_jobs
    assert not gc.isenabled() and not gc.get_freeze_count()
    assert signal.SIGUSR1 in os.read(WOKEN, 64)
"""  # noqa: E501


@pytest.mark.slow
def test_a_module_from_git_leaves_its_host_as_it_was(project, tmp_path):
    repository = tmp_path / "repository"
    shutil.copytree(CHECKOUT / "workflow", repository / "workflow")
    git = ["git", "-C", repository, "-c", "user.name=t", "-c", "user.email=t@example.org"]
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "."], ["tag", "v1"]):
        subprocess.run([*git, *words], check=True)
    source = f"git+file://{repository}/workflow/Snakefile@v1"
    project.table(*(f"score={n}" for n in range(6)), rep=2)
    output = host(project, module("tune", source), OWN_RULES).call([*SNAKEMAKE, "1"])

    assert json.loads((project.path / "best.json").read_text())["id"] == "005"
    assert len(project.launches()) == 12 and project.launches() == sorted(project.launches())
    assert ".snakemake/shadow" in (project.path / "aside.txt").read_text()
    for line in ("Building DAG", "Job stats:", "host: handled", "Touching output file best.json"):
        assert line in output
    assert output.count("host: mind") >= 2
    assert re.findall(r"rule (\w+):", output) == ["aside", "best", "all"]
    assert re.findall(r"(\d+) of (\d+) steps", output) == [("1", "3"), ("2", "3"), ("3", "3")]
    assert output.count("Execute 1 jobs") == 3 == output.count("Finished job")
    assert ".job-" not in output and ".wave" not in output and "checkpoint dep" not in output


SHADOW = """
rule all:
    default_target: True
    input: "made.txt", "aside.txt"

rule made:
    output: "made.txt"
    shell: "echo again > {output}"

rule aside:
    output: "aside.txt"
    shadow: "minimal"
    priority: 10**8
    params: winners=lambda wildcards: os.path.abspath("sweeps/latest/.jobs")
    shell: "until ls {params.winners}/*.json; do sleep 0.1; done 2> {output}"

rule best:
    input: tune.winner
"""


@pytest.mark.slow
def test_a_shadow_rule_on_a_thread_harms_neither(project):
    project.table("score=1", "score=2", "score=3").write("made.txt", "once")
    host(project, module("tune"), SHADOW)
    output = project.call([*SNAKEMAKE, "2", "--force-use-threads", "--", "all", "best"], timeout=60)
    assert list(project.notes().values()) == ["ok"] * 3 and "Files: sweeps/round-001/" in output
    assert (project.path / "made.txt").read_text() == "once" and "rule made" not in output


AFTER_CHECKPOINT = """
checkpoint make_table:
    output: "made.tsv"
    shell: "cp configs.tsv {output}"

def winners(wildcards):
    checkpoints.make_table.get()
    return [good.winner(wildcards), bad.winner(wildcards)]

rule all:
    default_target: True
    input: winners
"""


@pytest.mark.slow
def test_sweeps_open_after_the_hosts_checkpoint_and_one_fails_alone(project):
    project.table("score=1", "score=7").set(configs="made.tsv")
    host(project, module("good"), module("bad", sweep_out="bad", budgett=3), AFTER_CHECKPOINT)
    output = project.call([*SNAKEMAKE, "2", "--keep-going"], status=1)
    assert project.notes() == {"000": "ok", "001": "ok"} and status(project, "sweeps") == "complete"
    assert output.count("unknown setting 'budgett'") == 1
    assert not list((project.path / "bad").glob("*"))


@pytest.mark.slow
def test_sweeps_side_by_side_keep_their_own_deadlines_and_all_stop_on_a_signal(project):
    wait = 'echo "#TUNE score=$0" >&2; test $0 = 1 || { touch "waiting.$$"; sleep 99; }'
    project.table("1", "2").set(command=["sh", "-c", wait], budget=200, cutoff="fill")
    host(
        project,
        module("a", sweep_out="a", state="a-state", elapse=9),
        *(module(name, sweep_out=name, state=f"{name}-state") for name in "bc"),
        "rule all:\n    default_target: True\n    input: a.winner, b.winner, c.winner\n",
    )
    process = subprocess.Popen([*SNAKEMAKE, "4"], cwd=project.path, start_new_session=True)
    try:
        wait_for(lambda: list(project.path.glob("a/latest/.jobs/*.winner.json")))
        time.sleep(2.5)  # past the first sweep's `elapse`
        assert len(list(project.path.glob("waiting.*"))) == 3 and process.poll() is None
        process.send_signal(signal.SIGTERM)
        assert process.wait(20) != 0
    finally:
        process.kill()
    assert [status(project, out) for out in "abc"] == ["cutoff", "interrupted", "interrupted"]
    assert all((project.path / f"{out}-state" / "incumbent.json").exists() for out in "abc")
    assert project.processes() == []


@pytest.mark.parametrize("state", ["a", "b"])
@pytest.mark.slow
def test_two_sweeps_in_one_folder_get_one_line(project, state):
    first, second = module("a", sweep_out="a", state="a"), module("b", sweep_out="a", state=state)
    host(project.table("score=1"), first, second)
    last = project.call([*SNAKEMAKE, "1"], status=2).splitlines()[-1]
    assert last.startswith("error: two sweep modules write to") and "own 'sweep_out'" in last
    assert not (project.path / "a").exists()


@pytest.mark.slow
def test_an_unknown_snakemake_gives_a_slower_path_or_one_line(project, tmp_path, monkeypatch):
    changed = tmp_path / "changed" / "snakemake"
    shutil.copytree(Path(importlib.util.find_spec("snakemake").origin).parent, changed)
    monkeypatch.setenv("PYTHONPATH", str(changed.parent), prepend=":")

    def rename(*names):
        pattern = re.compile(rf"\b({'|'.join(names)})\b")
        for file in changed.rglob("*.py"):
            text, count = pattern.subn(r"\1_renamed", file.read_text(encoding="utf-8"))
            if count:
                file.write_text(text, encoding="utf-8")

    rename("_job_selector", "_checked_jobs")
    project.table("score=1", "score=2").snakemake()
    assert project.notes() == {"000": "ok", "001": "ok"}

    rename("run_single_job")
    line = project.snakemake(status=2).splitlines()[-1]
    assert "has no Executor.run_single_job" in line and "Upgrade snakesweep" in line

    rename("norun")
    line = project.snakemake(status=2).splitlines()[-1]
    assert line.startswith("error: Snakemake 9") and "has no Rule.norun" in line
