"""When the incumbent stays, gives way or is rebuilt, from one invocation to the next."""

import json
import shutil

import pytest

from support import ROWS


@pytest.mark.parametrize("args", ["score=9 exit=0/0/3", "score=9/2/2 elapsed=1/2/3"])
def test_a_refolded_row_that_backed_the_incumbent_gives_it_up(project, args):
    project.table(args, "score=5").sweep()
    assert project.incumbent()["id"] == "000"
    project.table(args, "score=5", rep=3).sweep()
    assert project.incumbent()["id"] == "001"


def test_with_no_backing_row_left_there_is_no_incumbent(project):
    project.table("score=9 exit=0/3").sweep()
    assert project.table("score=9 exit=0/3", rep=2).sweep().failure
    assert project.incumbent() is None


@pytest.mark.parametrize("damage", ['{"schema_version": 1, "id', "[]", '{"score": NaN}', None])
def test_a_damaged_incumbent_is_rebuilt_from_all_rounds(project, capsys, damage):
    project.table("score=9").sweep()
    project.table("score=2").sweep()
    shutil.rmtree(project.path / "state")
    if damage:
        project.write("state/incumbent.json", damage)
    project.sweep()
    assert (project.incumbent()["source_sweep"], project.incumbent()["score"]) == ("round-001", 9)
    if damage:
        assert (project.path / "state" / "incumbent.json.damaged.1").read_text() == damage
        assert "was damaged" in capsys.readouterr().err


def test_a_change_of_objective_and_back(project):
    project.table(*ROWS).sweep()
    project.table("score=2 elapsed=2").sweep()
    held = []
    for objective in ("min-elapsed", "max-score"):
        project.sweep(objective=objective)
        held.append([project.incumbent()[key] for key in ("objective", "source_sweep", "id")])
    assert held == [["min-elapsed", "round-001", "000"], ["max-score", "round-001", "001"]]


def test_a_run_without_a_score_is_no_evidence_for_a_score(project):
    project.table("elapsed=1", "elapsed=2 score=-5").sweep(objective="min-elapsed")
    project.sweep(objective="max-score")
    assert project.notes() == {"000": "no-measurement", "001": "ok"}
    assert project.incumbent()["score"] == -5


def test_the_incumbent_outlives_its_round(project):
    project.table("score=9").sweep()
    shutil.rmtree(project.path / "sweeps")
    project.table("score=2").sweep()
    assert project.incumbent()["score"] == 9


def test_an_incumbent_of_another_program_stays_with_a_warning(project, capsys):
    project.table("score=9").sweep()
    project.table("score=3").sweep()
    assert "another program" not in capsys.readouterr().err
    project.write("solver.py", (project.path / "solver.py").read_text() + "#").sweep()
    assert "another program or input (./solver.py differs)" in capsys.readouterr().err
    assert project.incumbent()["source_sweep"] == "round-001"
    project.sweep(state="state2", sweep_out="sweeps2")  # as the warning advises
    assert json.loads((project.path / "state2" / "incumbent.json").read_text())["score"] == 3


def test_a_new_check_that_fails_the_incumbent_bars_its_round(project, capsys):
    project.table("score=9", "score=8", "score=2").sweep()
    project.sweep(check="grep -q score=2 {run_dir}/stderr.txt")
    assert "is incorrect in this round" in capsys.readouterr().err
    for _ in range(2):
        assert [project.incumbent()[key] for key in ("source_sweep", "id")] == ["round-002", "002"]
        (project.path / "state" / "incumbent.json").write_text("")
        project.sweep()


@pytest.mark.parametrize("change", [{"constraints": ["score < 5"]}, {"space": {"score": [1, 3]}}])
@pytest.mark.parametrize("more", [{}, {"round": "new"}, {"baseline": {"score": 1}, "confirm": 6}])
def test_a_config_that_the_space_now_excludes_never_wins(project, change, more):
    project.sweep(space={"score": [1, 3, 9]}, args="score={score}", **more)
    project.sweep(**change)
    assert project.incumbent()["score"] == project.json("winner.json")["estimate"] == 3
