"""One invocation, from settings to files."""

import csv
import json
import subprocess
import sys

import pytest

from snakesweep.errors import SweepError
from support import HEADER, SOLVER

ECHO = [sys.executable, "-IS", "-c", "import sys, json; print(json.dumps(sys.argv[1:]))"]
UNSCORED = {"measure": "wall", "objective": "min-elapsed"}


def argv_seen(project):
    outputs = sorted((project.round / "runs").glob("*/stdout.txt"))
    return [json.loads(path.read_text()) for path in outputs]


def test_odd_ids_are_kept_and_get_folders_of_their_own(project):
    ids = ["gcc/O2", "../../up", "a b", "NA", "x" * 300, "a", "A", 'q,"x"', "é", "=1+1"]
    project.table(*({"id": name, "args": "score=1"} for name in ids)).sweep()
    assert list(project.rows()) == ids
    folders = [row["run_id"] for row in project.rows().values()]
    assert len({name.lower() for name in folders}) == len(ids)
    assert sorted(folders) == sorted(path.name for path in (project.round / "runs").iterdir())
    project.sweep()
    assert len(project.launches()) == len(ids)


def test_a_bad_row_costs_only_itself(project):
    project.table("it's", "score=1", '--x "open', rep=2).sweep()
    assert list(project.notes().values()) == ["invalid-config", "ok", "invalid-config"]
    assert project.rows()["000"]["rep_done"] == "1"
    assert "id 002 (line 4): invalid-config: args has an unclosed quote" in project.text(
        "errors.log"
    )


def test_tiny_times_are_told_apart(project):
    project.table("elapsed=4e-7", "elapsed=2e-7").sweep(objective="min-elapsed")
    assert [row["elapsed"] for row in project.rows().values()] == ["0.0000004000", "0.0000002000"]
    assert project.incumbent()["id"] == "001"


def test_decisions_use_unrounded_values(project):
    project.table("score=1.00000001", "score=1.00000002").sweep()
    assert project.incumbent()["id"] == "001"


def test_how_the_program_is_found(project):
    project.write("bin/one", '#!/bin/sh\necho "#TUNE score=$WRAPPED$1" >&2\n', executable=True)
    project.table({"bin": "one", "args": "5", "ranks": 2}, {"bin": "absent"})
    project.sweep(command=None, bindir="bin", launcher="env WRAPPED={ranks}")
    assert project.incumbent()["command"] == ["env", "WRAPPED=2", "bin/one", "5"]
    assert project.incumbent()["score"] == 25
    project.sweep(command="false", bin_template="./bin/{bin}", launcher=None)
    assert project.notes() == {"000": "ok", "001": "missing-bin"}
    assert "command not found: ./bin/absent" in project.text("errors.log")


def test_values_arrive_unchanged_and_stay_text_in_the_leaderboard(project):
    values = ["a b", "it's", '"q"', "x,y", "$(touch no)", "{other}", "{id}", "=1+1", "a\tb", "007"]
    project.sweep(
        command=ECHO, space={"v": values, "other": ["-2"]}, args="{v} {other}", **UNSCORED
    )
    assert sorted(argv_seen(project)) == sorted([value, "-2"] for value in values)
    with (project.round / "leaderboard.csv").open(newline="") as file:
        board = list(csv.DictReader(file))
    assert {row["v"] for row in board} == {"'=1+1" if v == "=1+1" else v for v in values}
    assert {row["other"] for row in board} == {"-2"}

    project.write("again.tsv", project.text("configs.tsv"))
    project.sweep(space=None, args=None, configs="again.tsv", round="new")
    assert sorted(argv_seen(project)) == sorted([value, "-2"] for value in values)


def test_templates_know_a_tables_parameters(project):
    project.table("--n 3", "--n 4").sweep(command=[*SOLVER, "score={n}"])
    assert project.incumbent()["score"] == 4


def test_a_shared_result_file_is_never_credited_to_another_run(project):
    script = 'test "$0" = none || echo "$0" > result; sleep 0.05'
    project.write("result", "999\n").table("none", "1", "2", "none", "3")
    project.sweep(cores=2, command=["sh", "-c", script], measure="file:result")
    assert [float(row["score"]) for _, row in sorted(project.rows().items())] == [0, 1, 2, 0, 3]
    assert list(project.notes().values()).count("no-measurement") == 2


def test_check_and_warmup(project):
    project.table("score=9", "score=1", rep=2)
    project.sweep(check="grep -q score=1 {run_dir}/stderr.txt", warmup=2)
    assert project.notes() == {"000": "incorrect", "001": "ok"}
    assert len(project.launches()) == 12 and project.incumbent()["id"] == "001"


def test_the_leaderboard(project):
    rows = ["score=1 nodes=7", "score=4/5/9 nodes=1/2/3 elapsed=1/2/3", "score=99 exit=1"]
    project.table(*rows, rep=3).sweep()
    with (project.round / "leaderboard.csv").open(newline="") as file:
        best, second, failed = csv.DictReader(file)
    assert (best["id"], second["id"], failed["id"]) == ("001", "000", "002")
    assert (best["objective"], best["metric:nodes"], best["nodes"]) == ("5.0", "2.0", "1/2/3")
    assert float(best["spread"]) == pytest.approx(7**0.5)
    assert float(best["cpu_sec"]) > 0 and float(best["maxrss_mb"]) > 1
    assert (failed["objective"], failed["elapsed"]) == ("", "")


@pytest.mark.parametrize("baseline", ["002", {"score": "4.0"}])
def test_the_baseline_runs_first_and_sets_the_gain(project, capsys, baseline):
    project.table("score=1", "score=6", "score=4", rep=2).sweep(baseline=baseline, confirm=True)
    assert project.launches()[0] == "002 1"
    assert "50% better than the baseline" in capsys.readouterr().out


def test_a_baseline_that_matches_nothing_is_refused(project):
    with pytest.raises(SweepError, match="no config matches"):
        project.table("score=1").sweep(baseline="007")
    assert not (project.path / "sweeps").exists()


def test_a_sweep_that_can_read_nothing_stops_early(project):
    failure = project.table(*["quiet=1"] * 60).sweep().failure
    assert len(project.launches()) < 10
    for expected in ("solver.py quiet=1", "stdout.txt", "measure: wall"):
        assert expected in failure


def test_unusable_values_do_not_stop_the_sweep(project):
    rows = [f"score={text}" for text in ("nan", "inf", "1e999", "1,5", "x", "-1", "0")]
    assert project.table(*rows).sweep().failure is None
    assert project.incumbent()["id"] == "006"


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"elapse": 1, "margin": 9}, "with a deadline of 20s"),
        ({"elapse": 20, "budget": "1h"}, "cutoff: fill"),
        ({"elapse": 20, "spent": 30, "cutoff": "fill", "margin": 9}, "with a deadline of 40s"),
    ],
)
def test_with_no_time_nothing_launches(project, capsys, settings, advice):
    assert project.table("score=1").sweep(**settings).failure is None
    assert project.launches() == [] and project.rows() == {}
    assert advice in capsys.readouterr().err
    assert "anytime cutoff before id 000" in project.text("errors.log")
    assert project.json("sensitivity.json")["status"] == "cutoff"


def test_a_full_disk_ends_the_sweep_in_one_line(project):
    fill_the_disk = 'test "$1" = score=2 && ln -s /dev/full "$0/status.txt"; echo "#TUNE $1" >&2'
    project.table("score=1", "score=2", "score=3")
    failure = project.sweep(command=["sh", "-c", fill_the_disk, "{run_dir}"]).failure
    assert "No space left on device" in failure and "\n" not in failure
    assert project.notes() == {"000": "ok"} and project.incumbent()["score"] == 1


def test_an_append_that_does_not_fit_leaves_the_file_whole(tmp_path):
    script = (
        "import resource, pathlib; from snakesweep.store.files import append\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50))\n"
        "for _ in range(2): append(pathlib.Path('rows'), 'x' * 30)"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert b"File too large" in done.stderr and (tmp_path / "rows").read_text() == "x" * 30


def test_table_complaints_are_logged_once(project):
    project.write("configs.tsv", HEADER + "a\tt\tb\t1\t1\tx\tscore=1\n" * 2)
    for _ in range(2):
        project.sweep()
    assert project.text("errors.log").count("duplicate id 'a'") == 1


def test_a_racing_config_that_fails_a_repetition_is_given_up(project):
    project.table("score=1", "score=9 exit=0/1/0", rep=3).sweep(race=True)
    assert project.notes() == {"000": "ok", "001": "failed"}
    assert project.rows()["001"]["rep_done"] == "2" and project.incumbent()["id"] == "000"


def test_a_capped_config_is_measured_when_racing_is_off(project):
    project.table("sleep=0", rep=2).sweep(race=True, objective="min-elapsed", measure="wall")
    project.table("sleep=0", "sleep=2", rep=2).sweep()
    assert project.notes() == {"000": "ok", "001": "capped"}
    assert 0.2 < float(project.rows()["001"]["elapsed"]) < 2
    report = project.json("sensitivity.json")
    assert (report["rows_analysed"], report["rows_capped"]) == (1, 1)
    assert project.sweep().closed.is_set() and len(project.launches()) == 3

    project.sweep(cores=3, race=False)
    assert set(project.notes().values()) == {"ok"} and project.round_name == "round-001"
    assert (project.round / "attempts" / "001_rep001.1" / "meta.json").exists()


def test_a_raced_config_is_measured_when_racing_is_off(project):
    project.table("elapsed=1/1.01/0.99", rep=3).sweep(race=True, objective="min-elapsed")
    project.table("elapsed=1/1.01/0.99", "elapsed=3", rep=3).sweep()
    assert project.notes() == {"000": "ok", "001": "raced"}
    assert project.sweep().closed.is_set() and len(project.launches()) == 4

    project.sweep(cores=3, race=False)
    assert set(project.notes().values()) == {"ok"}
    assert project.round_name == "round-001" and project.launches().count("001 1") == 1


def test_another_objective_reopens_raced_configs(project):
    project.table("score=9", "score=1", "score=5", rep=3).sweep(race=True)
    assert project.notes() == {"000": "ok", "001": "raced", "002": "raced"}
    project.sweep(objective="min-score")
    assert project.notes()["001"] == "ok" and project.incumbent()["id"] == "001"


@pytest.mark.slow
def test_a_search_starts_from_the_baseline_and_the_incumbent(project):
    project.table("score=77").sweep()
    space = {"score": {"int": [1, 1000]}}
    project.sweep(
        space=space, args="score={score}", search="adaptive", samples=4, baseline={"score": 5}
    )
    args = [line.split("\t")[-1] for line in project.text("configs.tsv").splitlines()[1:]]
    assert args[:2] == ["score=5", "score=77"] and len(set(args)) == 4
    project.sweep(samples=9)
    searched = [line for line in project.launches() if line.endswith(" 1")]
    assert len(project.rows()) == 9 and len(searched) == 10
