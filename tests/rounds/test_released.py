"""Projects that earlier releases wrote go on where they were.

Commit 593fb26 wrote `simplified`; fe2d0c2 `instances`, `choosing` and `measuring`; a0920fe the
rest.
Each tests/data/format-1-*/files.json maps the paths of one project to their text. The page and
Snakemake's markers are left out, and so is gzip's output. Never write them again with newer code.
"""

import hashlib
import json
import re
import shutil
from pathlib import Path

import pytest

import snakesweep
from simulation import Result, play
from support import BIN

DATA = Path(__file__).parent.parent / "data"


def digest_here(match):
    return hashlib.sha256(Path(shutil.which(match[1])).read_bytes()).hexdigest()


class Released:
    """Unpacks a project, with the digests of this machine's programs, and remembers its state."""

    def __init__(self, project, name, replace=("", "")):
        self.project = project
        (project.path / "sweep.yaml").unlink()
        files = json.loads((DATA / f"format-1-{name}" / "files.json").read_text())
        for path, text in files.items():
            text = re.sub(r"<sha256 of (\S+)>", digest_here, text.replace(*replace))
            project.write(path, text, executable=path.endswith(".sh"))
        (project.path / "sweeps" / "latest").symlink_to("round-001")
        self.rows, self.snapshots = project.rows(), project.snapshots()
        self.incumbent = project.incumbent()

    def change(self, old, new, file="sweep.yaml"):
        text = (self.project.path / file).read_text()
        assert old in text
        self.project.write(file, text.replace(old, new))

    def assert_untouched(self):
        project = self.project
        assert project.round_name == "round-001" and project.launches() == []
        assert project.snapshots() == self.snapshots and project.rows() == self.rows
        now = project.incumbent()
        was_at = self.incumbent.get("cwd") or "nowhere"  # its paths follow the project
        assert all(now[k] == v or was_at in str(v) for k, v in self.incumbent.items())

    def assert_extended(self, same_rows=True):
        project = self.project
        assert project.round_name == "round-001"
        assert self.snapshots.items() < project.snapshots().items()
        assert not same_rows or self.rows.items() <= project.rows().items()
        launched = ["{}_rep{:0>3}/meta.json".format(*line.split()) for line in project.launches()]
        assert len(set(launched)) == len(launched) and not self.snapshots.keys() & launched


def round_info(project):
    return json.loads((project.path / "sweeps" / "round-001" / "round.json").read_text())


@pytest.mark.skipif(not shutil.which("gzip"), reason="the starter project sweeps gzip")
@pytest.mark.slow
def test_a_project_from_init(project):
    old = Released(project, "init")
    project.call([BIN / "snakemake", "--cores", "2", "--config", "rep=1"])
    old.assert_untouched()
    project.call([BIN / "snakemake", "--cores", "2", "--config", "rep=2"])
    old.assert_extended(same_rows=False)
    rows = project.rows()
    assert rows.keys() == old.rows.keys()
    assert {(row["notes"], row["rep_done"]) for row in rows.values()} == {("ok", "2")}


def test_a_random_draw_from_a_space(project):
    old = Released(project, "space")
    project.sweep()
    old.assert_untouched()
    old.change("samples: 4", "samples: 6")
    project.sweep()
    old.assert_extended()
    assert sorted(project.launches()) == ["004 1", "004 2", "005 1", "005 2"]
    old.change("rep: 2", "rep: 3")
    project.sweep()
    old.assert_extended(same_rows=False)
    assert sorted(project.launches()[4:]) == [f"00{n} 3" for n in range(6)]


def test_the_stored_signature_of_a_space_keeps_what_was_drawn(project):
    # The seed does not give this value, so drawing again would find a config to measure.
    old = Released(project, "space", replace=("0.785923", "0.123456"))
    assert b"0.123456" in old.snapshots["002_rep001/argv.txt"]
    signature = round_info(project)["draw"]
    project.sweep()
    old.assert_untouched()
    assert round_info(project)["draw"] == signature


def test_a_raced_table_that_was_cut_off(project):
    old = Released(project, "race")
    notes = {name: row["notes"] for name, row in old.rows.items()}
    assert notes == {"000": "ok", "001": "raced", "002": "failed", "003": "raced"}
    project.sweep()
    old.assert_untouched()
    old.change("elapse: 200", "elapse: 2000")
    old.change("005\t2\t60\n", "005\t2\t60\n006\t1\t1\n", "configs.tsv")
    project.sweep()
    old.assert_extended()
    assert {line.split()[0] for line in project.launches()} == {"004", "005", "006"}
    assert project.incumbent()["id"] == "005"


def test_an_adaptive_round(project):
    old = Released(project, "adaptive")
    project.sweep()
    old.assert_untouched()
    old.change("samples: 12", "samples: 14")
    project.sweep()
    old.assert_extended()
    assert project.launches() == ["012 1", "013 1"]
    assert project.incumbent()["id"] == old.incumbent["id"]  # it has the highest possible score


def stored_runs(project):
    metas = (json.loads(path.read_text()) for path in project.round.glob("runs/*/meta.json"))
    return {f"{meta['name']} {meta['instance']} {meta['rep']}" for meta in metas}


def test_a_confirmed_round_on_instances(project):
    old = Released(project, "instances")
    stored, winner = stored_runs(project), project.json("winner.json")
    assert snakesweep.load(project.round).winner["confirmed"]
    project.sweep()
    old.assert_untouched()
    old.change("[1, 2, 3, 4]", "[1, 2, 3, 4, 7]")
    old.change("k: [1, 2, 3]", "k: [1, 2, 3, 4]")
    project.sweep()
    assert project.round_name == "round-001" and old.snapshots.items() < project.snapshots().items()
    assert not stored & set(project.launches())
    assert project.incumbent()["params"] == {"k": 4} and project.incumbent()["id"] != winner["id"]


@pytest.mark.parametrize("step", ["choosing", "measuring"])
def test_a_round_that_was_killed_in_confirmation(project, step):
    old = Released(project, step)
    stored = stored_runs(project)
    assert snakesweep.load(project.round).status == "interrupted"
    project.sweep()
    assert project.round_name == "round-001" and not stored & set(project.launches())
    assert old.snapshots.keys() - project.snapshots().keys() <= {
        name for name in old.snapshots if f"{name.partition('/')[0]}/meta.json" not in old.snapshots
    }
    winner = snakesweep.load(project.round).winner
    assert winner["params"] == {"k": 3} and winner["confirmed"]
    assert winner["baseline"]["verdict"] == "better" and winner["test"]["instances_done"] == 2


def test_a_study_that_was_killed_while_its_simplified_winner_was_measured(project):
    stored = Released(project, "simplified")
    before = snakesweep.load(project.path).winner
    assert before["params"] == {"a": 1, "b": 0} and before["confirmed"]
    settings = {"space": {"a": [0, 1], "b": [0, 1]}, "baseline": {"a": 0, "b": 0}, "rep": 2}
    played = play(
        settings | {"simplify": True, "deadline": 400},
        lambda trial: Result(1, 10 + 5 * trial.params["a"] + 0.1 * trial.params["b"]),
        directory=project.path,
    )
    assert {trial.stage for trial in played.trials} == {"confirm"} and project.rows() == stored.rows
    assert (played.study.winner["id"], played.study.winner["advice"]) == (before["id"], "switch")
