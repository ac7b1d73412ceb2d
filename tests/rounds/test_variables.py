"""`{env:NAME}`: its value reaches the program, and nothing that is printed or kept."""

import html
import json
import re
import subprocess

import pytest

from leaks import places_of
from snakesweep import SweepError
from support import SOLVER, wait_for

TOKEN = "s3cr3t-t0k3n"
VALUE = f"{TOKEN} it's $x"
#: Fails unless each argument is the value.
SAME = 'for word; do test "$word" = "$TOKEN" || exit 9; done'


@pytest.fixture(autouse=True)
def _token(monkeypatch):
    monkeypatch.setenv("TOKEN", VALUE)


def given_token(more=""):
    return ["sh", "-c", f"{SAME}; {more}", "sh", "{env:TOKEN}"]


def page_lines(project):
    found = re.findall(r'<code id="(\w+)">(.*?)</code>', project.text("report.html"), re.DOTALL)
    return {name: html.unescape(re.sub("</?span>", "", line)) for name, line in found}


@pytest.mark.parametrize("cwd", [".", "{run_dir}"])
def test_the_value_is_nowhere_and_what_is_printed_runs(project, capsys, tmp_path, cwd):
    project.write("in.tpl", "{env:TOKEN}\n")
    project.write(
        "run.sh",
        'test "$2" = "$TOKEN" && test "$OWN" = "a$TOKEN"b && test "$(cat "$1/in")" = "$TOKEN" &&\n'
        'test -e "$1/prepared" && test "$3" != 3 && echo "#TUNE score=$3" >&2\n',
    )
    project.sweep(
        space={"n": [1, 2, 3]},
        command="sh run.sh {run_dir}",
        args="{env:TOKEN} {n}",
        cwd=cwd,
        env={"OWN": "a{env:TOKEN}b"},
        files={"in": "in.tpl"},
        build=given_token("echo made > {build_dir}/made"),
        prepare=given_token("touch {run_dir}/prepared"),
        check=given_token(),
        service={
            "start": given_token("touch {run_dir}/up; sleep 60"),
            "ready": given_token("test -e {run_dir}/up"),
        },
    )
    assert sorted(project.notes().values()) == ["failed", "ok", "ok"]
    script, lines = project.cli("best"), page_lines(project)
    said = "".join(capsys.readouterr()) + script + project.cli("summary", "--json")
    assert TOKEN not in said and '"$TOKEN"' in script and not places_of(TOKEN, project.path)
    assert project.text("runs/000_rep001/in") == "$TOKEN\n"
    assert project.incumbent()["command"][-2:] == ["$TOKEN", "2"]
    before = {path: path.stat().st_mtime_ns for path in project.round.resolve().rglob("*")}
    for line in (script, lines["build"], lines["prepare"], lines["command"]):
        subprocess.run(["sh", "-c", line], cwd=tmp_path, check=True, capture_output=True)
    assert before == {path: path.stat().st_mtime_ns for path in project.round.resolve().rglob("*")}


@pytest.mark.parametrize(
    "settings",
    [
        {"command": "./{env:TOKEN}"},
        {"stdin": "{env:TOKEN}"},
        {"check": "{env:TOKEN}"},
        {"command": ["sh", "-c", 'echo "bad $0" >&2; exit 2', "{env:TOKEN}"]},
        {"build": ["sh", "-c", 'echo "bad $0" >&2; exit 2', "{env:TOKEN}"]},
    ],
)
def test_failures_do_not_show_it(project, capsys, monkeypatch, settings):
    failure = project.table("score=1").sweep(**settings).failure
    monkeypatch.delenv("TOKEN")
    project.cli("report")
    said = "".join(capsys.readouterr()) + project.cli("summary") + project.cli("summary", "000")
    assert "$TOKEN" in failure and TOKEN not in said
    kept = places_of(TOKEN, project.path)
    assert [path.name for path in kept] == (["stderr.txt"] if "bad" in str(settings) else [])


def test_a_stopped_run_leaves_no_value_in_its_files(project):
    project.write("in.tpl", "{env:TOKEN}").set(files={"in": "in.tpl"}, cwd="{run_dir}")
    project.set(space={"n": [1]}, command=["sh", "-c", f"ln in {project.path}/seen; sleep 60"])
    sweep, seen = project.start(), project.path / "seen"
    wait_for(seen.exists)
    assert seen.read_text() == VALUE
    sweep.kill()
    sweep.communicate()
    wait_for(lambda: seen.read_text() == "$TOKEN")


def test_text_that_looks_like_a_variable_stays_text(project):
    project.set(space={"n": ["{env:TOKEN}"]}, args="{n} {env:TOKEN}", measure="wall")
    script = 'sh -c \'printf "%s|" "$@" > seen\' sh {args}'
    project.sweep(command=["sh", "-c", script], objective="min-elapsed")
    assert (project.path / "seen").read_text() == f"{{env:TOKEN}}|{VALUE}|"


def test_a_changed_value_opens_the_next_round(project, monkeypatch, capsys):
    monkeypatch.setenv("SCORE", "5")
    project.table("").sweep(command=[*SOLVER, "score={env:SCORE}"])
    project.sweep()
    assert project.round_name == "round-001"
    monkeypatch.setenv("SCORE", "3")
    project.sweep()
    assert project.round_name == "round-002" and project.rows()["000"]["score"] == "3.000000"
    said = capsys.readouterr().err
    assert "the value of $SCORE changed" in said and project.incumbent()["stale"]


def test_a_round_without_digests_goes_on_from_todays_value(project, monkeypatch):
    project.sweep(space={"n": [1]}, args="score={n} x={env:TOKEN}")
    info = project.json("round.json")
    del info["variables"]
    (project.round / "round.json").write_text(json.dumps(info))
    table = project.text("configs.tsv")
    (project.round / "configs.tsv").write_text(table.replace('""$TOKEN""', "earlier"))
    project.sweep()
    assert project.round_name == "round-001" and len(project.launches()) == 1
    monkeypatch.setenv("TOKEN", "another")
    project.sweep()
    assert project.round_name == "round-002"


@pytest.mark.parametrize(
    ("name", "is_inside"), [("run.sh", False), ("data", False), ("data", True)]
)
def test_files_under_a_variable_are_watched(project, monkeypatch, tmp_path, name, is_inside):
    monkeypatch.setenv("PLACE", str(place := (project.path if is_inside else tmp_path) / TOKEN))
    place.mkdir()
    (place / "run.sh").write_text("echo '#TUNE score=1' >&2\n")
    (place / "data").write_text("")
    project.table("").sweep(command="sh {env:PLACE}/run.sh {env:PLACE}/data")
    (place / name).write_text((place / name).read_text() + "\n")
    project.sweep()
    assert f"$PLACE/{name} changed" in project.json("round.json")["opened_because"]
    assert not places_of(TOKEN, project.path)


def test_an_unset_variable_is_refused_and_an_empty_one_gives_no_word(project, monkeypatch):
    project.table("score=1").set(command=[*SOLVER, "{env:MAYBE}"])
    with pytest.raises(SweepError, match="export MAYBE="):
        project.sweep()
    monkeypatch.setenv("MAYBE", "")
    project.sweep()
    assert project.incumbent()["command"] == [*SOLVER, "score=1"]


def test_a_replay_that_would_lack_the_value_is_refused(project):
    project.sweep(space={"n": [1]}, args="score={n} x={env:TOKEN}")
    with pytest.raises(SweepError, match="does not keep the value"):
        project.sweep(space=None, args=None, configs="sweeps/round-001/configs.tsv")
