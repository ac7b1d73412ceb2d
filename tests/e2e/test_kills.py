import csv
import os
import signal
import sys

import pytest

from chaos import run_chaos
from support import wait_for


@pytest.mark.parametrize(
    ("mode", "kills"), [("search", 3), ("confirm", 2), ("instances", 2), ("simplify", 2)]
)
@pytest.mark.slow
def test_a_short_chaos_run(tmp_path, mode, kills):
    assert f"{kills} kills survived" in run_chaos(tmp_path.resolve(), kills, seed=3, modes=[mode])


@pytest.mark.parametrize(
    ("signum", "send"), [(signal.SIGINT, os.killpg), (signal.SIGTERM, os.kill)], ids=["INT", "TERM"]
)
def test_a_signal_ends_the_runs_and_writes_the_reports(project, signum, send):
    project.table("score=1", "sleep=99", "sleep=99").set(budget=200)
    sweep = project.start()
    wait_for(lambda: len(project.launches()) == 3 and (project.round / "report.html").exists())
    send(sweep.pid, signum)
    output = sweep.communicate(timeout=20)[0]
    assert sweep.returncode == 128 + signum and "Traceback" not in output
    assert project.processes() == [] and project.notes() == {"000": "ok"}
    assert project.json("sensitivity.json")["status"] == "interrupted"
    assert os.listdir(project.round / "runs") == ["000_rep001"]


BOWL = """
import sys
a, b, c, d = map(int, sys.argv[2::2])
open("launches.log", "a").write(f"{a} {b} {c} {d}\\n")
print(f"#TUNE score={(a - 14) ** 2 + (b - 3) ** 2 + (c - 9) ** 2 + (d - 17) ** 2}", file=sys.stderr)
"""


@pytest.mark.slow
def test_a_killed_adaptive_sweep_resumes_and_lands_next_to_the_optimum(project):
    project.write("bowl.py", BOWL).set(
        command=[sys.executable, "-IS", "bowl.py"],
        space={name: {"int": [1, 20]} for name in "abcd"},
        search="adaptive",
        samples=80,
        objective="min-score",
    )
    sweep = project.start()
    wait_for(lambda: len(project.launches()) > 25)
    os.killpg(sweep.pid, signal.SIGKILL)
    sweep.communicate()
    before = project.rows()
    project.snakemake()
    with (project.round / "configs.tsv").open() as table:
        args = [row["args"] for row in csv.DictReader(table, delimiter="\t")]
    assert len(args) == len(set(args)) == len(project.rows()) == 80
    assert before.items() <= project.rows().items() and project.round_name == "round-001"
    assert project.incumbent()["score"] <= 2
