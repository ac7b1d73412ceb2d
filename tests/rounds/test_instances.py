"""Sweeps over many instances, from settings to files."""

import csv
import json
import os
import shutil

import pytest

from snakesweep.errors import SweepError

#: Reports its first argument times the number in the instance, as a score and as a time.
PROGRAM = """
read n; echo "$ID $1 $n $SEED" >> launches.log
case "$2" in "crash$n") exit 3;; "hang$n") sleep 9;; "wrong$n") c=0;; esac
echo "#TUNE score=$(($1 * n)) elapsed=$(($1 * n)) correct=${c:-1}" >&2
"""
SIZES = {"a b.txt": 1, "é.txt": 10, "sub/é.txt": 100}


@pytest.fixture
def many(project):
    for name, size in SIZES.items():
        project.write(f"in/{name}", f"{size}\n")
    return project.write("p.sh", PROGRAM).set(
        command="sh p.sh", instances="in", stdin="{instance}", env={"ID": "{id}", "SEED": "{seed}"}
    )


def numbered(project, count):
    for number in range(count):
        project.write(f"many/{number}.txt", f"{1 + number * 37 % 101}\n")
    return project.set(instances="many/*.txt")


def board(project):
    with (project.round / "leaderboard.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def keys(project, **settings):
    return [one.key for one in project.set(**settings).settings().instances.searched]


@pytest.mark.parametrize(
    ("aggregate", "score"), [("mean", 74), ("geomean", 20), ("median", 20), ("worst", 2)]
)
def test_each_aggregate_and_that_changing_it_measures_nothing(many, aggregate, score):
    many.table("2", "1", rep=2).sweep()
    many.sweep(aggregate=aggregate)
    row = many.rows()["000"]
    assert (float(row["score"]), row["rep_done"]) == (pytest.approx(score), "6")
    assert many.incumbent()["score"] == pytest.approx(score) and len(many.launches()) == 12
    assert many.incumbent()["instances_done"] == 3 and many.round_name == "round-001"


def test_runs_seeds_and_the_leaderboards_columns(many):
    many.table("2", "1", rep=2).sweep()
    assert {run["instance"] for run in many.runs()} == {f"in/{name}" for name in SIZES}
    assert len(list((many.round / "runs").iterdir())) == 12
    seeds = [
        {tuple(line.split()[2:]) for line in many.launches() if line.startswith(name)}
        for name in ("000", "001")
    ]
    assert seeds[0] == seeds[1] and len({seed for _, seed in seeds[0]}) == 6
    assert all(0 < int(seed) < 2**31 for _, seed in seeds[0])
    columns = ("id", "instances_done", "solved", "wins", "relative")
    assert [[row[name] for name in columns] for row in board(many)] == [
        ["000", "3", "3", "3", "1.0"],
        ["001", "3", "3", "0", "0.5"],
    ]


def test_the_forms_of_instances(many):
    names = ["in/a b.txt", "in/sub/é.txt", "in/é.txt"]
    assert keys(many) == names == keys(many, instances="in/**/*.txt")
    assert keys(many, instances=["in/é.txt", "./in/*.txt"]) == [names[2], names[0]]
    many.write("in/list", '\ufeffInstance\r\n# two\r\n"a b.txt";\r\n\r\n é.txt \r\n')
    assert keys(many, instances={"file": "in/list"}) == [names[0], names[2]]
    many.set(stdin=None, command="x {instance}")
    assert keys(many, instances={"range": [8, 10]}) == ["8", "9", "10"]
    assert keys(many, instances=["007", "big", "0.5"]) == ["007", "big", "0.5"]
    assert keys(many, instances={"values": ["1/2"]}) == ["1/2"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"instances": "in/*.cnf"}, "matches no file"),
        ({"instances": ["in/é.txt", "gone"]}, "'gone', which does not exist"),
        ({"instances": {"file": "list"}}, r"list, line 2\), which does not exist"),
        ({"instances": {"range": [0, 10**9]}}, "over 100,000"),
        ({"instances": {"rang": [0, 1]}}, "Did you mean 'range'"),
        ({"test_instances": "./in/sub"}, "is in both"),
        ({"test_instances": "100%"}, "none to search on"),
        ({"stdin": None, "env": None}, "no template names the instance"),
        ({"build": "cc {instance}"}, "instances share a build"),
        ({"penalty": "10x"}, "is no time"),
        ({"penalty": "much"}, "multiple of timeout"),
        ({"ok_exit": [300]}, "from 0 to 255"),
    ],
)
def test_a_mistake_is_refused_before_anything_runs(many, settings, message):
    with pytest.raises(SweepError, match=message):
        many.write("list", "in/é.txt\nin/gone.txt\n").table("1").sweep(**settings)
    assert not (many.path / "sweeps").exists()


def test_a_parameter_named_seed_wins_and_args_can_name_the_instance(project):
    project.set(instances=[5, 7], command="sh -c", args=["echo '#TUNE score={seed}{instance}' >&2"])
    project.sweep(space={"seed": [1]})
    assert float(project.rows()["000"]["score"]) == 16
    project.table("score={instance_name}").write("sweep.yaml", "")
    project.given = {"configs": "configs.tsv", "command": "python solver.py", "budget": 9}
    project.sweep(instances=[5, 7])
    assert float(project.rows()["000"]["score"]) == 6


def test_a_failure_rules_a_config_out_unless_there_is_a_penalty(many):
    many.table("1 crash10", "1 hang10", "1 wrong10", "2", "1 crash1")
    many.sweep(objective="min-elapsed", timeout=0.5, order="table")
    assert list(many.notes().values()) == ["failed", "timeout", "incorrect", "ok", "failed"]
    many.sweep(penalty="1000x")
    assert list(many.notes().values()) == ["ok", "ok", "incorrect", "ok", "ok"]
    assert float(many.rows()["001"]["elapsed"]) == pytest.approx((1 + 500 + 100) / 3)
    assert len(set(many.launches())) == len(many.launches())
    assert [row["solved"] for row in board(many) if row["id"] == "001"] == ["2"]


def test_penalties_alone_make_no_winner(project):
    assert project.table("exit=1", rep=2).sweep(penalty=0).failure
    assert project.notes() == {"000": "failed"} and project.incumbent() is None


def test_ok_exit_and_a_judge_need_no_instances(project):
    judge = 'read answer; test "$answer" != bad && echo "points: $((answer * 2))"'
    project.table("4 10", "9 0", "bad 20", "3 20").sweep(
        command=["sh", "-c", 'echo "$0"; echo "points: 99" >&2; exit $1'],
        ok_exit=[10, 20],
        judge=["sh", "-c", judge],
        measure={"kind": "regex", "score": r"points: (\d+)"},
    )
    assert list(project.notes().values()) == ["ok", "failed", "incorrect", "ok"]
    assert project.incumbent()["score"] == 8 and project.rows()["000"]["exit_code"] == "10"
    assert "the judge exited with 1" in project.text("errors.log")


@pytest.mark.parametrize("race", [False, True])
def test_more_instances_extend_a_round_and_a_changed_one_opens_the_next(many, capsys, race):
    many.table("2", "1").sweep(race=race)
    before = many.snapshots()
    many.write("in/new.txt", "1\n").sweep()
    assert many.round_name == "round-001" and before.items() < many.snapshots().items()
    assert (many.incumbent()["score"], many.incumbent()["instances_done"]) == (56, 4)
    many.write("in/é.txt", "2\n").sweep()
    assert many.round_name == "round-002" and "instance in/é.txt changed" in capsys.readouterr().err
    assert many.incumbent()["score"] == 52  # the earlier 56 is no bar


@pytest.mark.slow
def test_a_race_keeps_one_order_and_compares_on_equal_terms(many):
    numbered(many, 40).table(*map(str, (30, 10, 20, 40, 11))).sweep(
        race=True, objective="min-score"
    )
    met = {}
    for run in many.runs("search"):
        met.setdefault(run["id"], []).append(run["instance"])
    assert len(met["001"]) == 40 and sum(map(len, met.values())) < 100
    assert all(own == met["001"][: len(own)] for own in met.values())
    assert many.incumbent()["id"] == "001" and many.notes()["003"] == "raced"
    best, *others = board(many)
    ratios = [float(row["objective"]) / float(best["objective"]) for row in others]
    assert ratios == pytest.approx([1.1, 2, 3, 4], rel=0.01)
    assert "Best: id 001" in many.cli("summary")

    launches, results = many.launches(), many.text("results.csv")
    many.sweep()
    assert many.launches() == launches and many.text("results.csv") == results
    many.sweep(race=False)
    assert len(set(many.launches())) == len(many.launches()) == 200


@pytest.mark.slow
def test_a_race_caps_a_slow_config_and_has_a_winner_without_time_for_all(project):
    project.table("0.02", "3", "0.021").set(instances={"range": [1, 5000]}, env={"I": "{instance}"})
    project.sweep(command="sleep", measure="wall", objective="min-elapsed", race=True, elapse=6)
    assert project.notes()["001"] == "capped" and len(project.notes()) == 3
    done = project.incumbent()["instances_done"]
    assert 3 < done < 5000 and project.json("round.json")["status"] == "cutoff"
    project.sweep()
    assert project.incumbent()["instances_done"] > done and project.round_name == "round-001"


def test_held_out_instances_are_never_searched_and_give_their_own_gain(many, capsys):
    numbered(many, 20).table("10", "15", "12").sweep(baseline="000", test_instances="25%")
    tested = {run["instance"] for run in many.runs("test")}
    others = {run["instance"] for run in many.runs() if run["stage"] != "test"}
    assert (len(tested), len(others), tested & others) == (5, 15, set())
    assert {run["id"] for run in many.runs("test")} == {"000", "001"}
    test = many.json("winner.json")["test"]
    assert [test[key] for key in ("gain", "low", "high")] == pytest.approx([0.5] * 3, abs=0.01)
    assert test["verdict"] == "better"
    assert "On 5 unseen instances: 50% better" in capsys.readouterr().out
    assert "On 5 unseen instances" in many.text("report.html")

    numbered(many, 40).sweep()
    now = {run["instance"] for run in many.runs("test")}
    assert many.round_name == "round-001" and len(now) == 10 and tested < now and not now & others


def test_a_wrong_answer_on_an_unseen_instance_rules_the_winner_out(many):
    many.write("other/x.txt", "7\n").table("5 wrong7", "3").sweep(test_instances="other")
    assert many.incumbent()["id"] == many.json("winner.json")["id"] == "001"


def test_an_adaptive_search_on_instances_in_a_folder_that_moves(many, tmp_path):
    numbered(many, 12).set(space={"k": {"int": [1, 60]}}, args="{k}", search="adaptive", samples=12)
    many.sweep(cores=2, objective="min-score", baseline={"k": 60})
    winner = many.json("winner.json")
    assert winner["confirmed"] and winner["baseline"]["verdict"] == "better"
    assert many.incumbent()["params"]["k"] < 10 and len(many.rows()) == 12
    launches = many.launches()
    many.path = shutil.move(many.path, tmp_path / "moved")
    many.sweep()
    assert many.launches() == launches and json.loads(many.text("winner.json")) == winner


def test_a_dry_run_counts_every_instance(many):
    output = many.table("1", "2", rep=2).snakemake("-n")
    assert "2 configs, 12 runs" in output and "Instances: 3" in output


def test_touching_the_instances_leaves_the_incumbent_a_bar(many):
    many.table("2").sweep()
    for path in (many.path / "in").rglob("*.txt"):
        os.utime(path, (0, 0))
    many.table("1").sweep()
    assert (many.round_name, many.incumbent()["score"]) == ("round-002", 74)


def test_a_judge_reads_more_output_than_is_otherwise_stored(project):
    project.table("").sweep(
        command="head -c 22000000 /dev/zero",
        judge="wc -c",
        measure={"score": r"(\d+)"},
        keep="logs",
    )
    assert project.incumbent()["score"] == 22_000_000


def test_penalties_on_every_unseen_instance_are_a_result(many):
    many.write("other/x.txt", "7\n").write("other/y.txt", "7 \n").table("3", "5 crash7")
    many.sweep(test_instances="other", penalty=0, baseline="000")
    assert many.json("winner.json")["advice"] == "keep-baseline" and many.incumbent()["id"] == "000"


def test_a_negative_score_under_geomean_is_named(many):
    assert (
        "geomean takes none"
        in many.table("-1")
        .sweep(
            aggregate="geomean",
            objective="min-score",
            stdin=None,
            command=["sh", "-c", "echo '#TUNE score=-{instance}' >&2"],
            instances=[1, 2],
        )
        .failure
    )
