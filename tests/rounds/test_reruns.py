"""What a second invocation keeps, extends, repairs or starts afresh."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from snakesweep.errors import SweepError
from support import SOLVER, Project

ROWS = ("score=1 elapsed=1", "score=5 elapsed=9", "score=3 elapsed=3")


def test_more_rows_and_repetitions_extend_the_round(project):
    project.table(*ROWS[:2]).sweep()
    before = project.snapshots()
    project.table(*ROWS, rep=2).sweep(cores=2, elapse=600, objective="min-score")
    assert project.round_name == "round-001" and before.items() <= project.snapshots().items()
    assert [row["rep_done"] for row in project.rows().values()] == ["2"] * 3
    assert len(set(project.launches())) == len(project.launches()) == 6


def test_measured_rows_outlive_a_shorter_table_and_a_lower_rep(project):
    project.table("score=9 exit=0/1", "score=5", "score=1", rep=2).sweep()
    project.table("score=9 exit=0/1", rep=1).sweep()
    assert project.notes() == {"000": "failed", "001": "ok", "002": "ok"}
    assert project.incumbent()["id"] == "001" and "score=5" in project.text("configs.tsv")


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


def test_old_rows_stand_while_a_higher_rep_has_no_time(project):
    project.table(*ROWS).sweep()
    before = project.text("results.csv")
    project.table(*ROWS, rep=3).sweep(elapse=5)
    assert project.text("results.csv") == before and project.incumbent()["id"] == "001"


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda p: p.table("score=2"), "the argv of id 000"),
        (lambda p: p.table("score=1", omp=2), "the omp of id 000"),
        (lambda p: p.table({"args": "score=1", "ranks": 2}), "the ranks of id 000"),
        (lambda p: p.set(launcher="env"), "the argv"),
        (lambda p: p.set(env={"A": "1"}), "'env'"),
        (lambda p: p.set(build="true"), "'build'"),
        (lambda p: p.set(check="true"), "'check'"),
        (lambda p: p.set(warmup=1), "'warmup'"),
        (lambda p: p.set(measure={"stream": "stderr", "score": r"=(\d)"}), "'measure'"),
        (lambda p: p.set(budget=9), "'timeout'"),
        (lambda p: p.write("solver.py", (p.path / "solver.py").read_text() + "#"), "solver.py"),
        (lambda p: p.write("in.txt", "other"), "'stdin'"),
        (lambda p: p.write("data/deep/b", "new"), "'inputs'"),
    ],
)
def test_a_change_of_meaning_opens_the_next_round_and_says_why(project, capsys, change, reason):
    project.write("in.txt", "x").write("data/a", "y").table("score=1")
    project.sweep(stdin="in.txt", inputs=["data"])
    before = project.snapshots()
    change(project).sweep()
    assert project.round_name == "round-002" and reason in capsys.readouterr().err
    assert reason in project.json("round.json")["opened_because"]
    first = project.path / "sweeps" / "round-001" / "runs"
    assert all((first / name).read_bytes() == content for name, content in before.items())


def test_what_does_not_count_as_a_change(project, monkeypatch, tmp_path):
    def command(folder):
        return [sys.executable, "-IS", str(folder / "solver.py"), "launches.log"]

    project.table(*ROWS).sweep(command=command(project.path), timeout=10)
    before = project.snapshots()
    monkeypatch.setenv("OMP_PROC_BIND", "true")
    shutil.move(project.path, tmp_path / "moved")
    moved = Project(tmp_path / "moved")  # this rewrites solver.py with the same content
    moved.sweep(command=command(moved.path), timeout=10, budget=3, margin=1)
    assert moved.round_name == "round-001" and moved.snapshots() == before
    assert len(moved.launches()) == 3


@pytest.mark.parametrize("setting", ["budget", "timeout"])
@pytest.mark.parametrize(("args", "name"), [("score=2", "round-001"), ("sleep=1.5", "round-002")])
def test_more_time_opens_a_round_only_if_a_run_had_timed_out(project, setting, args, name):
    project.table("score=1", args).sweep(**{setting: 1})
    project.sweep(**{setting: 20})
    assert project.round_name == name


def test_decisions_do_not_depend_on_results_csv(project):
    project.table("score=9", "score=1", rep=3).sweep(race=True)
    before = project.text("results.csv")
    (project.round / "results.csv").unlink()
    assert "1 raced" in project.cli("summary")
    project.sweep(elapse=1)
    assert project.text("results.csv") == before and len(project.launches()) == 4


def test_a_large_draw_is_made_as_the_sweep_goes_and_keeps_its_order(project, monkeypatch):
    space = {"score": {"float": [0, 1]}, "n": {"int": [1, 99]}}
    project.sweep(space=space, args="score={score} n={n}", search="random", samples=12)
    whole = project.text("configs.tsv")
    monkeypatch.setattr("snakesweep.rounds.selection._VALUES_AT_ONCE", 6)
    project.sweep(round="lazy", elapse=1)
    assert project.text("configs.tsv").splitlines() == whole.splitlines()[:4]
    project.sweep(elapse=None)
    assert project.text("configs.tsv") == whole and len(project.rows()) == 12


def test_new_and_named_rounds(project):
    project.table(*ROWS).sweep()
    project.sweep(round="new")
    assert project.round_name == "round-002"
    project.sweep(round="monday")
    project.sweep(round="round-001")
    assert project.round_name == "round-001" and len(project.launches()) == 9
    with pytest.raises(SweepError, match=r"cannot go on in monday.*'warmup'"):
        project.sweep(round="monday", warmup=1)


def test_retry_measures_only_the_failed_runs_and_keeps_the_old_attempt(project):
    script = 'echo "$ID $REP" >> launches.log; test -e mended -o $REP = 1 && echo "#TUNE $0" >&2'
    project.table("score=9", rep=2).sweep(command=["sh", "-c", script])
    project.write("mended", "").sweep()
    assert project.notes() == {"000": "failed"}
    project.sweep(retry=["failed"], elapse=1)
    assert project.notes() == {"000": "failed"}
    project.sweep(elapse=None)
    assert project.notes() == {"000": "ok"} and project.incumbent()["score"] == 9
    assert project.launches() == ["000 1", "000 2", "000 2"]
    assert project.json("attempts/000_rep002.1/meta.json")["outcome"] == "failed"


def test_a_retry_of_every_good_run_copes_with_raced_rows(project):
    project.table("score=9", "score=1", rep=3).sweep(race=True)
    project.sweep(retry=["ok"])
    assert project.notes() == {"000": "ok", "001": "raced"}
    assert [project.launches().count(run) for run in ("000 3", "001 1")] == [2, 2]


@pytest.mark.parametrize(
    ("loser", "objective"), [("score=5", "max-score"), ("sleep=0.8 elapsed=2", "min-elapsed")]
)
def test_a_dropped_config_comes_back_when_the_best_fails_a_later_repetition(
    project, loser, objective
):
    best = "score=9 elapsed=1 exit=0/0/0/1"
    project.table(best, rep=3).sweep(race=True, objective=objective)
    project.table(best, loser, rep=3).sweep()
    assert project.notes()["001"] in ("raced", "capped")
    assert project.table(best, {"args": loser, "rep": 2}, rep=4).sweep().failure is None
    assert project.notes() == {"000": "failed", "001": "ok"} and project.incumbent()["id"] == "001"
    launches = project.launches()
    project.sweep()
    assert project.launches() == launches


def test_a_retried_config_is_not_raced_instead(project):
    project.table("score=10", "score=5 exit=0/3/0", rep=3).sweep()
    project.sweep(race=True, retry=["failed"])
    assert project.notes()["001"] == "failed" and project.launches()[6:] == ["001 2"]


def test_a_retry_that_is_cut_off_leaves_the_old_attempt_in_place(project):
    project.table("sleep=1.2 exit=1", "exit=1").sweep(budget=3, timeout=30)
    for _ in range(2):
        project.sweep(retry=["failed"], elapse=6)
        assert project.json("round.json")["status"] == "cutoff"
        assert (
            project.text("errors.log").splitlines()[-1].startswith("anytime cutoff before id 001")
        )
        assert project.launches().count("001 1") == 1 < project.launches().count("000 1")
        assert project.notes() == {"000": "failed", "001": "failed"}
        assert project.json("runs/001_rep001/meta.json")["exit_code"] == 1


@pytest.mark.parametrize(
    "command", ["prog", "nice -n 1 prog", "sh -c 'sh ./bin/prog'", f"{sys.executable} -m solver"]
)
def test_a_program_is_watched_however_it_is_reached(project, command):
    project.write("bin/prog", "#!/bin/sh\necho '#TUNE score=1' >&2\n", executable=True)
    project.table("score=1").sweep(
        command=command, env={"PATH": f"{project.path}/bin:/usr/bin:/bin"}
    )
    for name in ("bin/prog", "solver.py"):
        project.write(name, (project.path / name).read_text() + "#")
    project.sweep()
    assert project.round_name == "round-002"


def test_a_deleted_build_product_is_built_again(project):
    project.table("score=1").sweep(
        build="cp solver.py built.py", command=[sys.executable, "built.py"]
    )
    (project.path / "built.py").unlink()
    project.table("score=1", rep=2).sweep()
    assert (project.round_name, project.notes()) == ("round-001", {"000": "ok"})


def test_a_file_that_the_build_writes_does_not_open_another_round(project):
    project.write("stamp", "old").table("score=1")
    for _ in range(2):
        project.sweep(build=["sh", "-c", 'date +%N > "$0"', "stamp"])
    assert project.round_name == "round-001" and project.text("errors.log") == ""


def test_a_program_that_was_missing_can_be_retried_in_the_same_round(project):
    project.table("score=1").sweep(command="./late")
    project.write("late", '#!/bin/sh\necho "#TUNE $1" >&2\n', executable=True)
    project.sweep(retry="missing-bin")
    assert (project.round_name, project.notes()) == ("round-001", {"000": "ok"})


@pytest.mark.parametrize("search", ["random", "lhs"])
def test_more_samples_keep_the_configs_drawn_and_their_ids(project, search):
    project.set(space={"score": {"float": [0, 1]}}, args="score={score}", search=search)
    project.sweep(samples=10)
    first = project.text("configs.tsv")
    project.sweep(samples=15)
    assert project.text("configs.tsv").startswith(first)
    assert len({row["score"] for row in project.rows().values()}) == len(project.launches()) == 15


def test_a_wider_grid_keeps_ids_by_value(project):
    project.sweep(space={"score": [1, 2, 3]}, args="score={score}")
    before = project.rows()
    project.sweep(space={"score": [0, 3, 2, 9]})
    assert before.items() <= project.rows().items() and len(project.launches()) == 5


@pytest.mark.parametrize("name", ["results.csv", "runs.jsonl"])
@pytest.mark.parametrize("keep", [-7, 0, None])
def test_a_torn_or_lost_file_is_repaired_from_the_snapshots(project, name, keep):
    project.table(*ROWS, rep=2).sweep()
    path, before = project.round / name, project.text("results.csv")
    path.unlink() if keep is None else path.write_bytes(path.read_bytes()[:keep])
    for _ in range(2):
        project.sweep()
    assert project.text("results.csv") == before and len(project.launches()) == 6


def test_rows_whose_configs_are_lost_are_not_trusted(project, capsys):
    project.table(*ROWS).sweep()
    project.write("sweeps/latest/configs.tsv", "").sweep()
    assert project.round_name == "round-002" and "no longer says" in capsys.readouterr().err


@pytest.mark.parametrize("indexed", [True, False])
@pytest.mark.parametrize("damage", ["", '{"name": "001"}', None])
def test_a_damaged_snapshot_is_measured_again(project, indexed, damage):
    project.table(*ROWS).sweep()
    if not indexed:
        (project.round / "runs.jsonl").unlink()
    meta = project.round / "runs" / "001_rep001" / "meta.json"
    meta.unlink() if damage is None else meta.write_text(damage)
    project.sweep()
    assert (project.round / "attempts" / "001_rep001.1").exists() == (damage is not None)
    assert project.launches()[3:] == ["001 1"] and len(project.rows()) == 3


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


def test_a_changed_data_file_is_pointed_out_and_an_output_is_not(project, capsys):
    project.write("data", "1").write("launches.log", "").table("score=1")
    project.sweep(command=[*SOLVER, "data", "launches.log"])
    project.write("data", "22").write("launches.log", "other").sweep()
    warnings = [line for line in capsys.readouterr().err.splitlines() if "has changed" in line]
    assert len(warnings) == 1 and "data has" in warnings[0] and project.round_name == "round-001"


def test_a_winner_outside_the_present_settings_is_pointed_out(project, capsys):
    project.sweep(space={"score": [1, 9]}, args="score={score}")
    project.sweep(constraints=["score < 5"])
    assert capsys.readouterr().out.count("no longer ask for this config") == 1


def test_a_round_records_where_and_how_it_ran(project):
    for words in (["init", "-q"], ["-c", "user.name=t", "-c", "user.email=t@t.example",
                                   "commit", "-q", "--allow-empty", "-m", "x"]):  # fmt: skip
        project.call(["git", *words])
    project.table("score=1").sweep(seed=4)
    info = project.json("round.json")
    (origin,) = info["invocations"]
    assert info["seed"] == 4 and info["settings"]["command"] == SOLVER
    assert origin["git"]["commit"] == project.call(["git", "rev-parse", "HEAD"]).strip()
    assert origin["host"] == project.json("runs/000_rep001/meta.json")["host"]
    assert origin["cpu"] and "snakesweep" in origin["versions"]
    for path in [*project.round.rglob("*.json"), project.path / "state" / "incumbent.json"]:
        assert json.loads(path.read_text())["schema_version"] == 1


def test_a_round_of_a_later_format_is_left_alone(project):
    project.table("score=1").sweep()
    project.write("sweeps/latest/round.json", '{"schema_version": 2}')
    with pytest.raises(SweepError, match="later snakesweep"):
        project.sweep()


def test_a_stored_round_of_format_1_opens_whole_and_extends(project):
    stored = Path(__file__).parent.parent / "data" / "format-1"
    shutil.copytree(stored, project.path, dirs_exist_ok=True, symlinks=True)
    (project.path / "rounds").rename(project.path / "sweeps")
    (project.path / "best").rename(project.path / "state")
    project.write("sweep.yaml", (stored / "sweep.yaml").read_text().replace("[1, 2]", "[1, 2, 3]"))
    results, before = project.text("results.csv"), project.snapshots()
    project.sweep()
    assert project.round_name == "round-001" and before.items() <= project.snapshots().items()
    assert project.text("results.csv").startswith(results) and project.incumbent()["score"] == 3


def test_an_old_round_whose_times_lack_their_unit_does_not_go_on(project, capsys):
    project.table("850ms").sweep(
        command="echo took", measure={"elapsed": r"took ([\d.]+)"}, objective="min-elapsed"
    )
    info, meta = project.json("round.json"), project.json("runs/000_rep001/meta.json")
    assert meta["measure"]["elapsed"] == 0.85
    del info["fold"]
    meta["measure"]["elapsed"] = 850
    project.write("sweeps/latest/round.json", json.dumps(info))
    project.write("sweeps/latest/runs/000_rep001/meta.json", json.dumps(meta)).sweep()
    assert project.round_name == "round-002" and "without its unit" in capsys.readouterr().err
