"""A real environment from conda-forge, made by micromamba and by Snakemake's own deployment."""

import os
import shutil
import subprocess

import pytest

pytestmark = [
    pytest.mark.install,
    pytest.mark.skipif(not shutil.which("micromamba"), reason="needs micromamba on PATH"),
]
WHERE = ["sh", "-c", 'case $(command -v zstd) in "$CONDA_PREFIX"/*) zstd -V;; *) exit 1;; esac']


@pytest.mark.parametrize("tool", ["micromamba", "conda"])
def test_every_command_runs_in_the_environment(project, tmp_path, monkeypatch, tool):
    if tool == "conda":
        create = ["micromamba", "create", "-qy", "-p", tmp_path / "base", "-c", "conda-forge"]
        subprocess.run([*create, "conda"], check=True, capture_output=True)
        monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{tmp_path}/base/bin")
    monkeypatch.setenv("CONDA_CHANNELS", "conda-forge")
    monkeypatch.setenv("CONDA_NUMBER_CHANNEL_NOTICES", "0")
    listing = "channels: [conda-forge]\ndependencies: [zstd{}]\n"
    project.write("env.yaml", listing.format("")).table("-1", "-19")
    project.set(conda="env.yaml", command="zstd -c solver.py", build=WHERE, check=WHERE)
    project.set(measure="wall", objective="min:stdout_bytes")
    assert "Plan for round-001" in project.snakemake("-n")
    assert "Creating the conda environment" in project.snakemake()
    assert project.notes() == {"000": "ok", "001": "ok"}
    assert max(float(row["elapsed"]) for row in project.rows().values()) < 0.5
    packages = project.json("round.json")["meaning"]["conda"]["packages"]
    assert any(name.startswith("zstd-1.") for name in packages)
    prefix = project.incumbent()["conda"][-1]
    assert "Nothing to be done" in project.set(conda=prefix).snakemake()
    project.write("env.yaml", listing.format(", lz4-c")).set(conda="env.yaml")
    assert "the conda environment changed (" in project.snakemake()
    assert "cannot activate" in project.set(conda="no-such-name").snakemake(status=2)
