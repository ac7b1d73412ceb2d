"""A round on disk: what it records, its repair, and other formats."""

import json
import shutil
from pathlib import Path

import pytest

from snakesweep.errors import SweepError
from support import ROWS, SOLVER


def test_decisions_do_not_depend_on_results_csv(project):
    project.table("score=9", "score=1", rep=3).sweep(race=True)
    before = project.text("results.csv")
    (project.round / "results.csv").unlink()
    assert "1 raced" in project.cli("summary")
    project.sweep(elapse=1)
    assert project.text("results.csv") == before and len(project.launches()) == 4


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
