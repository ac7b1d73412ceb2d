"""The commands of the README and of the task pages, run as they stand."""

import pytest

from manual import follow

pytestmark = pytest.mark.slow


def test_the_readme(tmp_path):
    """test_install runs its `pip` and `make` lines in a new clone."""
    project = follow("README.md", tmp_path, skipped=lambda s: "pip " in s or "make " in s)
    assert list(project.notes().values()) == ["ok"] * 3 and "Winner" in project.text("report.html")


def test_tuning_on_instances(tmp_path):
    project = follow("docs/tasks/instances.md", tmp_path)
    assert project.json("winner.json")["test"]["instances_done"] > 0


def test_comparing_versions(tmp_path):
    project = follow("docs/tasks/compare-versions.md", tmp_path)
    assert project.round_name == "round-003" and len(project.rows()) == 1


def test_tuning_a_server(tmp_path):
    project = follow("docs/tasks/server.md", tmp_path)
    assert project.incumbent()["metrics"]["p99_ms"] <= 50 and not project.processes()


def test_cheap_levels_first(tmp_path):
    project = follow("docs/tasks/levels.md", tmp_path)
    assert "raced" in project.notes().values() and project.incumbent()["params"]["preset"] == 6


def test_a_slow_program(tmp_path):
    project = follow("docs/tasks/slow-program.md", tmp_path)
    assert 15 < len(project.runs()) <= 27


def test_compiler_flags(tmp_path):
    project = follow("docs/tasks/compiler-flags.md", tmp_path)
    assert project.call(["sh", "winner.sh"]) == (tmp_path / "expected.txt").read_text()


def test_limits(tmp_path):
    project = follow("docs/tasks/limits.md", tmp_path)
    assert project.incumbent()["metrics"]["maxrss_mb"] <= 25 and project.round_name == "round-001"


def test_watching_and_stopping(tmp_path):
    project = follow("docs/tasks/watch-and-stop.md", tmp_path)
    assert project.json("round.json")["status"] == "cutoff" and len(project.rows()) < 9


def test_coming_from_other_tools(tmp_path):
    project = follow("docs/tasks/coming-from.md", tmp_path)
    assert project.round_name == "round-003" and project.incumbent()["params"]["level"] > 6


def test_tuning_a_python_function(tmp_path):
    project = follow("docs/tasks/python.md", tmp_path)
    assert project.json("winner.json")["confirmed"]


def test_guarding_a_suite(tmp_path):
    project = follow("docs/tasks/suites.md", tmp_path)
    assert "spin/sort" in project.cli("compare", "000", "001", "--fail-if-worse", status=1)
