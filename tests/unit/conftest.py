"""A real runner, for the tests that launch programs."""

import pytest

from snakesweep.run.pool import RunnerPool


@pytest.fixture
def pool():
    runners = RunnerPool()
    yield runners
    runners.stop()


@pytest.fixture
def run(project, pool):
    def launch(script, **more):
        spec = {
            "folder": str(project.path / "run"),
            "name": "a",
            "argv": ["sh", "-c", script] if isinstance(script, str) else script,
            "cwd": str(project.path),
            "env": {},
            "measure": {"kind": "tune-line"},
            "timeout": 30,
        }
        return pool.run(spec | more)

    return launch
