"""Metrics, limits, trade-offs, conditions and starts, on real runs."""

import csv
import io

import pytest

from snakesweep.analysis.api import analyse
from snakesweep.errors import SweepError

SH = ["sh", "-c", 'echo $ID $REP >> launches.log; eval "$0"']


def table(project, name):
    return list(csv.DictReader(io.StringIO(project.text(name))))


def test_objectives_and_limits_fold_again_and_repeat_no_run(project, capsys):
    project.table("elapsed=1 size=30", "elapsed=2 size=20", "elapsed=3 size=10")
    project.sweep(objective="min:size", require="elapsed <= 2")
    assert list(project.notes().values()) == ["ok", "ok", "over-limit"]
    assert (
        project.rows()["002"]["correct"] == "0"
        and project.json("sensitivity.json")["rows_analysed"] == 3
    )
    assert project.incumbent()["metrics"] == {"size": 20, "elapsed": 2}
    assert project.json("winner.json")["estimate"] == 20
    for settings, winner in [
        ({"require": "elapsed < 2"}, "000"),
        ({"require": None}, "002"),
        ({"objective": "max:SIZE"}, "000"),
    ]:
        project.sweep(**settings)
        assert project.incumbent()["id"] == winner
    assert project.sweep(require=["elapsed >= 2.5", "size >= 19"]).failure
    assert "Id 001 (elapsed=2 size=20) came closest" in capsys.readouterr().out
    assert project.incumbent() is None
    assert len(project.launches()) == 3 and project.round_name == "round-001"


def test_a_finalist_over_the_limit_in_fresh_runs_gives_way(project, capsys):
    project.table("score=9 mem=1/1/5...", "score=5 mem=1/2", "score=1 mem=1", rep=2)
    project.sweep(require="mem <= 3", confirm=20, fold="mean")
    assert project.incumbent()["id"] == "001" and project.json("winner.json")["confirmed"]
    assert "fresh runs missed 'require': id 000" in capsys.readouterr().out
    assert project.notes()["000"] == "ok"


def test_a_baseline_over_the_limit_never_wins(project):
    project.table("score=9 mem=5", "score=5/6 mem=1", rep=2)
    project.sweep(require="mem <= 3", confirm=8, fold="mean", baseline="000")
    winner = project.json("winner.json")
    assert (winner["id"], winner["baseline"]["verdict"]) == ("001", "worse")


def test_a_metric_that_no_run_has_is_named(project):
    project.table("score=1 nodes=4")
    assert "no metric 'node'. Did you mean 'nodes'?" in project.sweep(objective="min:node").failure
    project.sweep(objective="min:nodes")
    with pytest.raises(SweepError, match=r"has the metric 'node'. Did you mean 'nodes'"):
        project.sweep(require="node < 9")
    assert project.incumbent()["id"] == "000" and len(project.launches()) == 1
    project.set(require=None)
    with pytest.raises(SweepError, match=r"no run has the metric 'maxrss'.*'maxrss_mb'"):
        project.sweep(measure="wall", objective="min:maxrss")


def test_stdout_bytes_counts_what_is_not_stored(project):
    project.table("'head -c 25000000 /dev/zero'", "'head -c 24000000 /dev/zero'")
    project.sweep(command=SH, measure="wall", objective="min:stdout_bytes", keep="logs")
    assert [row["stdout_bytes"] for row in project.runs()] == ["25000000", "24000000"]
    assert project.incumbent()["id"] == "001"


def test_a_size_is_that_of_the_runs_own_file(project):
    project.table("'printf abc > out'", "true", "'printf abcd > out'")
    project.sweep(2, command=SH, measure="wall", objective="min:size", sizes={"size": "out"})
    assert list(project.notes().values()) == ["ok", "no-measurement", "ok"]
    assert "did not write" in project.text("errors.log")
    project.sweep(cwd="{run_dir}", keep="logs")
    assert project.incumbent()["metrics"] == {"size": 3} and "no file" in project.text("errors.log")


def test_a_tradeoff_writes_its_front(project):
    project.table("elapsed=3 q=9", "elapsed=1 q=1", "elapsed=2 q=1", "elapsed=2 q=5", "exit=1 q=99")
    project.sweep(tradeoff=["min:elapsed", {"max": "q"}])
    front = [(row["id"], float(row["q"])) for row in table(project, "pareto.csv")]
    assert front == [("001", 1), ("003", 5), ("000", 9)] and project.incumbent()["id"] == "001"
    project.sweep(require="elapsed < 3")
    assert [row["id"] for row in table(project, "pareto.csv")] == ["001", "003"]
    project.sweep(tradeoff=None, objective="max:q")
    assert not (project.round / "pareto.csv").exists() and len(project.launches()) == 5


def test_a_conditional_parameter_is_judged_where_it_is_active(project):
    space = {
        "mode": [0, 100],
        "a": {"choice": [1, 2, 3], "when": "mode == 100"},
        "idle": {"choice": [1, 2, 3], "when": "mode == 100"},
        "b": [1, 2, 3],
    }
    script = 'echo "#TUNE score=$(($0 + 9 * ${A-0} + $1))" >&2'
    project.set(command=["sh", "-c", script], args="{mode} {b} --idle {idle}", env={"A": "{a}"})
    project.sweep(2, space=space, baseline={"mode": 0, "b": 1})
    assert len(project.rows()) == 30 and project.json("runs/000_rep001/meta.json")["env"] == {}
    marginals = {one["param"]: one for one in analyse(project.round).json["marginals"]}
    assert [marginals[name]["verdict"] for name in ("mode", "a", "idle")] == [
        "matters",
        "matters",
        "flat",
    ]
    assert [point["value"] for point in marginals["a"]["points"]] == [1, 2, 3]
    assert marginals["a"]["active_rows"] == 27
    assert 0.95 < sum(one["importance"] for one in marginals.values()) <= 1
    assert analyse(project.round).heatmap("a", "b").loc[3, 3] == 130


def tried(project):
    with (project.round / "configs.tsv").open() as file:
        return [row["args"] for row in csv.DictReader(file, delimiter="\t")]


@pytest.mark.parametrize("search", ["grid", "random", "adaptive"])
def test_starts_run_first(project, search):
    project.set(space={"score": {"int": [1, 99]}, "n": [1, 2, 3]}, args="score={score} n={n}")
    project.sweep(
        search=search, samples=3, confirm=False, start=[{"score": 7, "n": 3}, {"score": 8}]
    )
    assert tried(project)[:2] == ["score=7 n=3", "score=8 n=2"]
    with pytest.raises(SweepError, match="gives score the value 100"):
        project.sweep(start={"score": 100})


def test_a_new_round_starts_from_the_best_of_the_last(project):
    project.set(space={"score": [5, 90, 70, 1, 60]}, args="score={score}", confirm=False).sweep()
    wider = {"score": {"int": [0, 80]}, "n": [1, 2, 3]}
    project.sweep(space=wider, args="score={score} n={n}", search="adaptive", samples=4)
    assert project.round_name == "round-002"
    assert tried(project)[:3] == ["score=80 n=2", "score=70 n=2", "score=60 n=2"]
    project.table("score=1", "score=70", "score=2").set(space=None, args=None, search=None)
    project.sweep(configs="configs.tsv", samples=None, start="round-001")
    assert project.launches()[-3:] == ["001 1", "000 1", "002 1"]
