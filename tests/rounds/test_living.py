"""compare, status, stop, best, summary and the Python interface, on real rounds."""

import json
import random
import subprocess

import pytest
from click.testing import CliRunner

import snakesweep
from snakesweep.cli.main import main


@pytest.fixture
def cli(project, monkeypatch):
    monkeypatch.chdir(project.path)
    monkeypatch.setattr("gc.disable", lambda: None)

    def call(line, status=0):
        result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return call


def series(value, seed, count=8):
    rng = random.Random(seed)
    return "/".join(f"{rng.gauss(value, 0.02 * value):.4f}" for _ in range(count))


def test_two_rounds_of_one_config_each(project, cli):
    for seed, value in enumerate((1.0, 1.0, 1.2)):
        project.table(f"elapsed={series(value, seed)}", rep=8).sweep(2, objective="min-elapsed")
    assert cli("compare round-001 round-002 --fail-if-worse").startswith("Unclear")
    found = json.loads(cli("compare round-001 round-003 --json"))
    assert found["low"] < -0.2 < found["high"] < 0 and found["verdict"] == "worse"
    assert "different times" in found["warnings"][0] and found["b"]["runs"] == 8
    assert "worse than A" in cli("compare --fail-if-worse round-001 sweeps/latest", status=1)
    cli("compare round-001 round-003 --fail-if-worse 10%", status=1)
    cli("compare round-001 round-003 --fail-if-worse 50%")
    assert "better than A" in cli("compare round-003 round-001 --fail-if-worse")
    assert "no share such as 5%" in cli("compare latest latest --fail-if-worse 0.05", status=2)
    assert "no result for id '7'" in cli("compare latest latest:7", status=2)


def test_a_version_that_fails_is_worse(project, cli):
    project.table("score=1", {"id": "a:b", "args": "exit=3"}).sweep()
    assert "B gave no result (failed)" in cli("compare latest latest:a:b --fail-if-worse", status=1)


def test_instances_are_paired_and_differences_are_named(project, cli):
    for factor, last in ((10, 12), (11, 14)):
        script = f'echo "#TUNE score=$(($0 * $0 * $0 * ($0 == 3 ? 9 : {factor})))" >&2'
        script = script.replace("? 9", "? 10" if factor == 10 else "? 9")
        project.table("{instance}").sweep(
            2, command=["sh", "-c", script], instances={"range": [1, last]}
        )
    for path in project.round.glob("runs/*/meta.json"):
        path.write_text(json.dumps(json.loads(path.read_text()) | {"host": "elsewhere"}))
    found = json.loads(cli("compare round-001 round-002 --json"))
    assert found["verdict"] == "better" and found["gain"] == pytest.approx(0.1, abs=0.002)
    assert found["moved"][0] == {"instance": "3", "a": 270, "b": 243, "gain": -0.1}
    hosts, sets = found["warnings"]
    assert "different hosts" in hosts and "Only the 12 that they share" in sets
    assert "10% worse" in cli("compare round-001 round-002")


@pytest.mark.parametrize("cwd", [".", "{run_dir}"])
def test_the_shell_form_runs_anywhere_and_writes_in_no_snapshot(project, cli, tmp_path, cwd):
    project.write("program.sh", 'cat "$1" data - > "$2"; echo "$GREETING" >> "$2"; cat "$2"\n')
    project.write("data", "d\n").write("piped", "s\n").write("in.tpl", "it's {n} $x\r\n")
    project.set(space={"n": [1, 22]}, files={"sub/in": "in.tpl"}, cwd=cwd, stdin="piped")
    project.set(build="cp program.sh {build_dir}/p", env={"GREETING": "a b {n}"}, inputs=["data"])
    project.set(command="sh {build_dir}/p {run_dir}/sub/in {run_dir}/out", measure="wall")
    project.sweep(objective="max:stdout_bytes", keep="logs")
    before, expected = project.snapshots(), b"it's 22 $x\r\nd\ns\na b 22\n"
    script = CliRunner().invoke(main, ["best"]).stdout_bytes
    for build in project.round.glob("builds/*/out/p"):
        build.rename(build.with_name("away"))
    assert subprocess.check_output(["sh", "-c", script], cwd=tmp_path) == expected
    for build in project.round.glob("builds/*/out/away"):
        build.rename(build.with_name("p"))
    line = json.loads(cli("summary --json"))["best"]["command_line"]
    assert subprocess.check_output(["sh", "-c", line]) == expected
    assert project.snapshots() == before
    assert cli("best --format env") == "OMP_NUM_THREADS=1\nGREETING='a b 22'\n"
    assert json.loads(cli("best --format json"))["params"] == {"n": 22}


def test_the_summary_shows_parameters_and_why_a_config_failed(project, cli):
    script = 'test $N != 7 || { echo out of luck >&2; exit 3; }; echo "#TUNE score=$N" >&2'
    project.sweep(
        space={"size": [7, 41]}, command=["sh", "-c", script], args="", env={"N": "{size}"}
    )
    failed = next(name for name, notes in project.notes().items() if notes == "failed")
    output = cli("summary")
    assert "size" in output and f"{failed}  failed: exit code 3: out of luck" in output
    for what in (failed, f"round-001:{failed}", f"{failed}_rep001"):
        assert "the end of stderr.txt:\n    out of luck" in cli(f"summary {what}")
    assert "no round, and no id" in cli("summary 099", status=2)
    assert "complete, and no sweep is alive" in cli("status") and "No sweep" in cli("stop")


def test_load_gives_tables_with_numbers(project, cli):
    space = {"score": [1, 2.5], "tag": ["007", "8"]}
    project.sweep(space=space, args="score={score} {tag}", rep=2)
    result = snakesweep.load("round-001")
    assert result.leaderboard["param:score"].tolist() == [2.5, 2.5, 1, 1]
    assert set(result.leaderboard["tag"]) == {"007", "8"} and result.importance.index[0] == "score"
    assert result.runs.groupby("id")["score"].sum().max() == 5
    assert (result.winner["estimate"], result.winner["params"]["score"]) == (2.5, 2.5)
    with pytest.raises(snakesweep.SweepError, match="is no round"):
        snakesweep.load("round-009")


def test_a_large_loss_without_an_interval_does_not_pass(project, cli):
    project.table("score=100", "score=10", "score=99").sweep()
    assert "too few runs to tell" in cli("compare 000 001 --fail-if-worse", status=2)
    assert "tolerance: 5%" in cli("compare 000 002 --fail-if-worse 5%", status=2)
    assert cli("compare 000 002 --fail-if-worse").startswith("Unclear")
