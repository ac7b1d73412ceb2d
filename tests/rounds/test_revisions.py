"""A `git` parameter: each revision has a checkout of its own, and the repository is only read."""

import os
import subprocess

import pytest

from snakesweep import SweepError
from support import Project

GIT = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org"]
GIT += ["-c", "protocol.file.allow=always", "-c", "core.hooksPath=/dev/null"]
BUILD = ["sh", "-c", 'cd "$0" && git describe --tags --dirty > version', "{build_dir}"]
#: Its digits are the versions of the repository, of its submodule and of the one in that.
REPORT = 'cd "$0" && echo "#TUNE score=$(cat version lib/n lib/deep/n | tr -d "v\\n")" >&2'


def git(folder, *words):
    subprocess.run([*GIT, *words], cwd=folder, check=True, capture_output=True)


@pytest.fixture
def repository(tmp_path):
    """Tags v1 and v2, with nested submodules whose origins are gone."""
    deep, lib, top = (tmp_path / name for name in ("deep", "lib", "top"))
    for version in (1, 2):
        for folder, inner in ((deep, None), (lib, deep), (top, lib)):
            if version == 1:
                git(tmp_path, "init", "-qb", "main", folder.name)
            if inner and version == 1:
                git(folder, "submodule", "add", str(inner), inner.name)
            elif inner:
                git(folder / inner.name, "pull", "-q", "origin", "main")
            (folder / "n").write_text(f"{version}\n")
            git(folder, "add", ".")
            git(folder, "commit", "-qm", "work")
            git(folder, "tag", f"v{version}")
            git(folder, "submodule", "update", "--init", "--recursive")
    deep.rename(tmp_path / "deep-gone")
    lib.rename(tmp_path / "lib-gone")
    return top


def sweep_in(folder, out):
    project = Project(folder).set(sweep_out=str(out / "sweeps"), state=str(out / "state"))
    project.set(space={"rev": {"git": ["v1", "v2"]}}, env=None, confirm=False)
    return project.set(build=BUILD, command=["sh", "-c", REPORT, "{build_dir}"])


def scores(out):
    lines = (out / "sweeps/latest/results.csv").read_text().splitlines()[1:]
    return sorted(float(line.split(",")[3]) for line in lines)


def every_byte(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("case", ["recurse", "hooks", "split", "in-hook", "worktree", "subfolder"])
def test_each_revision_is_whole_and_the_repository_is_untouched(
    repository, tmp_path, monkeypatch, case
):
    workdir, out = repository, tmp_path / "out"
    if case == "worktree":
        git(repository, "worktree", "add", "--detach", workdir := repository / "linked")
    elif case == "subfolder":
        workdir = repository / "bench"
    project = sweep_in(workdir, out)
    own = tmp_path / "gitconfig"
    own.write_text("[submodule]\nrecurse = true\n")
    git(repository, "config", "submodule.recurse", "true")
    if case == "hooks":
        hook = Project(tmp_path / "hooks")
        for name in ("post-checkout", "post-index-change", "reference-transaction", "monitor"):
            hook.write(name, f"#!/bin/sh\ntouch {repository}/hooked\n", executable=True)
        own.write_text(f"[core]\nhooksPath = {hook.path}\n")
        git(repository, "config", "core.fsmonitor", str(hook.path / "monitor"))
        project.set(build=["sh", "-c", BUILD[2].replace(" --dirty", ""), "{build_dir}"])
    elif case == "split":
        git(repository, "config", "core.splitIndex", "true")
        git(repository, "update-index", "--split-index")
    elif case == "in-hook":
        monkeypatch.setenv("GIT_DIR", str(repository / ".git"))
        monkeypatch.setenv("GIT_WORK_TREE", str(repository))
        monkeypatch.setenv("GIT_INDEX_FILE", str(repository / ".git/index"))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(own))
    before = every_byte(repository)
    project.sweep()
    assert scores(out) == [111, 222]
    script = project.cli("best", out / "sweeps/latest")
    if case != "in-hook":
        assert "score=222" in project.call(["sh", "-c", script])
    assert every_byte(repository) == before


def test_a_shallow_clone_that_has_not_fetched_its_submodule(repository, tmp_path):
    git(tmp_path, "clone", "--depth=1", f"file://{repository}", "shallow")
    git(tmp_path / "shallow", "fetch", "--depth=1", "origin", "tag", "v1")
    for name in ("deep", "lib"):
        os.rename(tmp_path / f"{name}-gone", tmp_path / name)
    project = sweep_in(tmp_path / "shallow", tmp_path / "out")
    before = every_byte(project.path)
    project.sweep()
    assert scores(tmp_path / "out") == [111, 222] and every_byte(project.path) == before


def test_equal_trees_are_one_program_and_nothing_is_said_to_be_built(repository, capsys):
    git(repository, "commit", "--allow-empty", "-m", "the same")
    project = Project(repository).set(space={"rev": {"git": ["v2", "HEAD"]}}, env=None)
    project.sweep(command="cat {build_dir}/n", measure="wall", objective="min-elapsed")
    builds = [path.relative_to(project.round) for path in project.round.glob("builds/*/meta.json")]
    assert len(builds) == 2 and len({project.json(path)["product"] for path in builds}) == 1
    assert "build:" not in capsys.readouterr().out
    assert "Built with" not in project.text("report.html")
    assert "/builds/" not in project.call(["git", "status", "--porcelain", "-uall"])


@pytest.mark.parametrize("command", ["prog", "prog --label {rev}"])
def test_builds_that_are_installed_in_one_place_are_refused(repository, command):
    project = Project(repository).set(space={"rev": {"git": ["v1", "v2"]}}, command=command)
    with pytest.raises(SweepError, match="pip install --target"):
        project.sweep(build="cp -r {build_dir} installed")
    project.set(build="cp -r {build_dir} at-{rev}", command="cat at-{rev}/n", measure="wall")
    assert not project.sweep(objective="min-elapsed").failure
