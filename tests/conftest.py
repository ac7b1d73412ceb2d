import os

import pytest
from hypothesis import settings

from support import BIN, Project

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")

os.environ["PATH"] = f"{BIN}{os.pathsep}{os.environ['PATH']}"
os.environ["OPENBLAS_NUM_THREADS"] = "1"


@pytest.fixture(autouse=True)
def _no_slurm(request, monkeypatch):
    """With its plugin installed, every Snakemake start would wait for a Slurm controller."""
    if not request.node.get_closest_marker("cluster"):
        monkeypatch.setenv("SLURM_CONF", os.devnull)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "work")
