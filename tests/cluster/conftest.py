import pytest
from slurm_commands import queue, slurm

from support import wait_for


@pytest.fixture(autouse=True)
def _empty_queue():
    yield
    slurm("scancel", "--user=root")
    wait_for(lambda: not queue(), 90)
