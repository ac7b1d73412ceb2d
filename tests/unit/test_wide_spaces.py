"""Drafting a space from a help text, searching it, and keeping the changes that matter."""

import random
import re
import shutil
import sys

import pytest
import yaml

from simulation import Result, play

ARGPARSE = """import argparse, sys
parser = argparse.ArgumentParser(formatter_class=argparse.ArgumentDefaultsHelpFormatter)
parser.add_argument("--mode", choices=["slow", "fast"], default="slow", help="how to work")
parser.add_argument("--name", default="x", help="free text")
print("#TUNE score=" + str(len(parser.parse_args().mode) + ("fast" in sys.argv)), file=sys.stderr)
"""


def test_a_drafted_space_runs_as_it_is_and_guesses_nothing(project):
    project.write("program.py", ARGPARSE)
    draft = project.cli("space", "--", sys.executable, "program.py", "--help")
    assert list(yaml.safe_load(draft)["space"]) == ["mode"] and "name" in draft
    project.write("space.yaml", draft)
    project.sweep(space="space.yaml", command=[sys.executable, "program.py"], confirm=False)
    assert project.json("runs/000_rep001/meta.json")["command"][2:] == []
    (change,) = project.json("winner.json")["changes"]
    assert (change["param"], change["from"], change["to"]) == ("mode", "slow", "fast")
    assert project.cli("best", "--format", "diff").splitlines()[-1].startswith("mode: slow -> fast")


CLICK = """import click
@click.command(context_settings={"show_default": True})
@click.option("--level", "-l", type=click.IntRange(1, 9), default=6, help="a: b # {c} " * 9)
@click.option("--rate", type=click.FloatRange(0, 1, min_open=True), default=0.5)
@click.option("--jobs", type=click.IntRange(min=1), default=4)
@click.option("--mode", type=click.Choice(["slow", "fast"]), default="slow")
@click.option("--cache/--no-cache", default=True)
@click.option("--sorted", type=bool, default=True)
@click.option("--count", type=int, default=3)
def main(level, **others):
    click.echo(f"#TUNE score={level}", err=True)
main()
"""


def test_a_draft_of_clicks_help(project):
    project.write("program.py", CLICK)
    draft = project.cli("space", "--", sys.executable, "program.py", "--help")
    assert yaml.safe_load(draft)["space"] == {
        "level": {"int": [1, 9], "default": 6},
        "rate": {"float": [0.001, 1], "default": 0.5},
        "jobs": {"int": [1, 40], "log": True, "default": 4},
        "mode": {"choice": ["slow", "fast"], "default": "slow"},
        "cache": {"flag": ["--cache", "--no-cache"], "default": True},
        "sorted": {"choice": [False, True], "default": True},
        "count": {"int": [1, 12], "log": True, "default": 3},
    }
    assert "a guess about the default" in draft
    project.write("space.yaml", draft).set(space="space.yaml", search="random", samples=5)
    project.sweep(command=[sys.executable, "program.py"], confirm=False)
    assert set(project.notes().values()) == {"ok"}


@pytest.mark.skipif(not shutil.which("gcc"), reason="needs gcc")
@pytest.mark.slow
def test_gccs_flags_and_params_make_one_space(project):
    draft = project.cli("space", "--", "gcc", "-O2", "-Q", "--help=optimizers", "--help=params")
    project.write("space.yaml", draft).write("a.c", "int main(void) { return 0; }\n")
    project.set(space="space.yaml", command="gcc -O2 {args} -c a.c -o {run_dir}/a.o")
    project.sweep(
        search="random", samples=6, measure="wall", objective="min-elapsed", confirm=False
    )
    names = project.settings().space.names
    assert len(names) > 250 and {"ftree-pre", "inline-min-speedup"} <= set(names)
    said = "".join(project.text(f"runs/{run['run_id']}/stderr.txt") for run in project.runs())
    # Some flags rule each other out, but gcc knows each one and takes each value.
    assert project.notes()["000"] == "ok" and not re.search("unrecognized|invalid|between", said)


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("echo usage: program FILE", "It names no option"),
        ("echo '  --size N  the size'", "--size (its values are not given)"),
        ("echo no such option >&2; exit 3", "exited with 3 (no such option)"),
        ("seq -f '  --o%g=bool  a switch [true]' 5000", "has 5,000 options"),
        pytest.param("sleep 60", "had not ended after 10 s", marks=pytest.mark.slow),
    ],
)
def test_a_help_that_gives_no_space_says_why(project, script, cause):
    assert cause in project.cli("space", "--", "sh", "-c", script, status=2)
    assert not project.processes()


@pytest.mark.parametrize(("program", "fewest"), [("cadical", 100), ("minisat", 15)])
@pytest.mark.slow
def test_a_solvers_help_gives_configs_that_it_accepts(project, program, fewest):
    if not shutil.which(program):
        pytest.skip(f"needs {program}")
    help_option = "--help-verb" if program == "minisat" else "--help"
    project.write("space.yaml", project.cli("space", "--", program, help_option))
    project.write("a.cnf", "p cnf 2 1\n1 2 0\n")
    project.set(space="space.yaml", command=f"{program} {{args}} a.cnf", search="random", samples=8)
    project.sweep(ok_exit=[0, 10], measure="wall", objective="min-elapsed", confirm=False)
    assert len(project.settings().space.parameters) >= fewest
    assert set(project.notes().values()) == {"ok"}


def simplified(loss, noise=0.0, **more):
    """From a start with all 30 switches on. The baseline has none."""
    rng, names = random.Random(0), [f"p{number}" for number in range(30)]
    settings = {"space": {name: {"choice": [0, 1], "default": 0} for name in names}}
    settings |= {"start": dict.fromkeys(names, 1), "search": "random", "samples": 2, "rep": 3}
    settings |= {"objective": "min-score", "simplify": True, "deadline": 2000, **more}

    def program(trial):
        value = loss(trial.params) * rng.lognormvariate(0, noise)
        return Result(1.0, value, metrics={"size": 2 - trial.params["p9"]})

    return play(settings, program).study.winner


@pytest.mark.parametrize("noise", [0, 0.01])
def test_changes_that_only_work_together_are_kept_and_the_rest_taken_back(noise):
    winner = simplified(lambda p: 10 - 3 * p["p3"] * p["p20"] - p["p7"], noise)
    assert [change["param"] for change in winner["changes"]][2:] == ["p7"]
    assert winner["changes"][0]["worth"] == pytest.approx(0.3, abs=0.03)
    assert winner["estimate"] == pytest.approx(6, rel=0.02) and winner["advice"] == "switch"


def test_simplifying_keeps_to_limits():
    winner = simplified(lambda p: 10 - 3 * p["p3"], require="size <= 1")
    assert {change["param"] for change in winner["changes"]} == {"p3", "p9"}


def test_a_search_finds_its_way_when_one_parameter_works_only_at_its_default():
    space = {f"x{axis}": {"float": [0, 1], "default": 0.5} for axis in range(8)}

    def program(trial):
        status = "ok" if trial.params["x7"] == 0.5 else "failed"
        return Result(1.0, 1 + trial.params["x0"], status)

    settings = {"space": space, "search": "adaptive", "objective": "min-score", "max_runs": 150}
    assert play(settings, program).study.winner["params"]["x0"] < 0.2
