"""A variable's value reaches the nodes, and none of the files that they share with the sweep."""

import contextlib
import subprocess

import pytest
from slurm_commands import on

from leaks import places_of

pytestmark = pytest.mark.cluster
TOKEN = "s3cr3t-t0k3n"


@pytest.mark.parametrize("pack", [None, "1m"])
def test_no_file_holds_the_value(project, monkeypatch, pack):
    monkeypatch.setenv("TOKEN", TOKEN)
    same = f"test ${{#0}} = {len(TOKEN)}"
    given = ["sh", "-c", same, "{env:TOKEN}"]
    run = f'{same} && test "$OWN" = "$(cat $1/in)" && test $2 = 1 && echo "#TUNE score=1" >&2'
    project.write("in.tpl", "{env:TOKEN}").set(files={"in": "in.tpl"}, env={"OWN": "{env:TOKEN}"})
    project.set(space={"n": [1, 2]}, command=["sh", "-c", run], args="{env:TOKEN} {run_dir} {n}")
    start = ["sh", "-c", "touch {run_dir}/up; sleep 60", "{env:TOKEN}"]
    ready = ["sh", "-c", "test -e {run_dir}/up", "{env:TOKEN}"]
    project.set(service={"start": start, "ready": ready})
    project.set(build=given, check=given, pack=pack, confirm=False)
    sweep, seen = project.start(*on("slurm"), cores=None), set()
    while sweep.poll() is None:  # job files last only as long as their jobs
        with contextlib.suppress(FileNotFoundError):
            seen |= {path.name for path in places_of(TOKEN, project.path)}
        with contextlib.suppress(subprocess.TimeoutExpired):
            sweep.communicate(timeout=0.2)
    output = sweep.communicate()[0]
    assert sorted(project.notes().values()) == ["failed", "ok"], output
    assert seen <= {"in"} and TOKEN not in output and not places_of(TOKEN, project.path)
