"""`max_runs` with real runs, and a new round's view of the last winner."""

import signal
import time

import pytest

SPACE = {"score": {"int": [1, 500], "default": 5}}
ADAPTIVE = {"space": SPACE, "args": "score={score}", "search": "adaptive"}


def test_raising_it_extends_the_round(project, capsys):
    project.sweep(2, **ADAPTIVE, max_runs=6)
    assert len(project.launches()) == 6 and project.json("winner.json")["advice"] == "undecided"
    said = capsys.readouterr()
    assert "samples: 6 to end the search, then raise 'max_runs' to 18" in said.out
    assert "'max_runs' is 6" in said.err
    project.sweep(2)
    assert len(project.launches()) == 6
    project.sweep(2, max_runs=18, samples=6)
    assert project.round_name == "round-001" and 6 < len(project.launches()) <= 18
    assert project.json("winner.json")["advice"] == "switch"


def test_a_table_gets_whole_rows(project):
    project.table("score=1", "score=2", "score=3", rep=2).sweep(2, max_runs=5)
    assert len(project.launches()) == 4 and len(project.rows()) == 2


@pytest.mark.slow
def test_a_kill_adds_only_the_runs_that_it_cut_short(project):
    project.set(**ADAPTIVE | {"args": "score={score} sleep=0.2"}, max_runs=15)
    sweep = project.start()
    while len(project.launches()) < 6:
        assert sweep.poll() is None
        time.sleep(0.02)
    sweep.send_signal(signal.SIGKILL)
    sweep.communicate()
    project.snakemake()
    assert len(project.runs()) == 15 <= len(project.launches()) <= 17


def test_after_a_rebuild_the_last_winner_runs_again_and_is_compared(project, capsys):
    script = 'echo "#TUNE score=$(({}))" >&2\n'
    project.write("p.sh", script.format("$1")).set(command="sh p.sh")
    project.sweep(**ADAPTIVE | {"args": "{score}"}, max_runs=8)
    last = project.incumbent()
    project.write("p.sh", script.format("600 - $1")).sweep()
    assert project.round_name == "round-002"
    line = f"The last winner, id {last['id']} of round-001, gives score {600 - last['score']:g}"
    assert line in capsys.readouterr().out
