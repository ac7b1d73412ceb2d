"""The package in new virtual environments, away from the checkout."""

import subprocess
import sys

import pytest

from support import CHECKOUT, Project

pytestmark = pytest.mark.install


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_init_then_snakemake(project, tmp_path, source):
    if source == "wheel":  # `build` makes the wheel from the sdist, so this covers both
        build = [sys.executable, "-m", "build", "--no-isolation", "-o", tmp_path / "dist", CHECKOUT]
        subprocess.run(build, check=True, capture_output=True)
        # The oldest Snakemake that the package admits.
        wanted = [next((tmp_path / "dist").glob("*.whl")), "snakemake==9.20.0"]
    else:
        wanted = [f"git+{CHECKOUT.resolve().as_uri()}"]
    tools = tmp_path / "venv" / "bin"
    project.call([sys.executable, "-m", "venv", tools.parent])
    project.call([tools / "pip", "install", "--quiet", *wanted], timeout=900)
    project.call([tools / "snakesweep", "init"])
    project.call([tools / "snakemake", "--cores", "2"])
    assert len(project.rows()) == 9 and "Winner" in project.text("report.html")
    for profile in ("slurm", "cluster-generic"):
        output = project.call([tools / "snakemake", "--profile", f"profiles/{profile}"], status=1)
        assert f"pip install snakemake-executor-plugin-{profile}" in output


def test_make_demo_in_a_new_clone(project):
    project.call(["git", "clone", "--quiet", CHECKOUT, "clone"])
    clone = Project(project.path / "clone")
    clone.call(["make", "demo"], timeout=900)
    verdicts = {m["param"]: m["verdict"] for m in clone.json("sensitivity.json")["marginals"]}
    assert verdicts["heat"] == "matters" and len(clone.rows()) == 24
    assert clone.incumbent()["params"] == {"move": "reverse", "heat": 0.1, "cooling": 0.1}
    winner = clone.json("winner.json")
    assert winner["confirmed"] and winner["baseline"]["verdict"] == "better"
    assert "Nothing to be done" in clone.call([".venv/bin/snakemake", "--cores", "2"])
