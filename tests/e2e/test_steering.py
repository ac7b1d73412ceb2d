"""Watching and stopping a live sweep, and starting one from Python."""

import functools
import json
import signal
import subprocess
import sys
import time

import pytest

import snakesweep
from support import BIN, wait_for


@pytest.mark.parametrize("flags", [(), ("--now",)])
@pytest.mark.slow
def test_status_watches_and_stop_ends_a_sweep(project, flags):
    project.set(space={"a": {"int": [1, 5000]}}, args="score={a} sleep=0.02", baseline={"a": 1})
    sweep = project.set(elapse="1h" if flags else None, confirm=4).start()
    wait_for(lambda: len(project.launches()) > 8 and project.incumbent())
    status = json.loads(project.cli("status", "--json"))
    assert (status["alive"], status["stage"], status["pid"]) == (True, "search", sweep.pid)
    assert status["configs"] == 5000 and status["best"]["value"] > 0
    assert (status["seconds_to_deadline"] or 0) == pytest.approx(3600 * bool(flags), abs=60)
    assert "Best guess: id" in project.cli("stop", *flags)
    assert project.json("winner.json")["confirmed"] == (not flags)
    assert project.json("sensitivity.json")["status"] == "cutoff"
    output = sweep.communicate(timeout=60)[0]
    assert sweep.returncode == 0 and "on request" in output and not project.processes()


@pytest.mark.slow
def test_tune_runs_the_workflow_and_raises_its_errors(project):
    settings = project.given | {
        "configs": None,
        "args": "score={n} {on}",
        "space": {"n": range(3), "on": [True]},
    }
    result = snakesweep.tune(settings, cores=2, directory=project.path, quiet=True)
    assert result.winner["params"] == {"n": 2, "on": True} and len(result.runs) == 3
    with pytest.raises(snakesweep.SweepError, match="Did you mean 'budget'"):
        snakesweep.tune({"budgett": 1}, directory=project.path)
    with pytest.raises(snakesweep.SweepError, match=r"^cannot read the table"):
        snakesweep.tune("sweep.yaml", directory=project.path, quiet=True)


def test_importing_the_interface_loads_no_large_library():
    script = "import sys; from snakesweep import load, tune; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numpy", "pandas", "snakemake"} & set(loaded)


def test_ctrl_c_during_start_up_gives_one_line(project):
    argv = [BIN / "snakesweep", "sweep", "-L", "n", "9", "--", "sleep", "{n}"]
    # A shell's background job ignores SIGINT, and so would all that it starts.
    heed = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    sweep = subprocess.Popen(
        argv, cwd=project.path, stderr=subprocess.PIPE, text=True, preexec_fn=heed
    )
    wait_for(lambda: "yaml" in open(f"/proc/{sweep.pid}/maps").read())  # noqa: SIM115
    time.sleep(0.05)
    sweep.send_signal(signal.SIGINT)
    said = sweep.communicate(timeout=60)[1]
    assert sweep.returncode and "Traceback" not in said and "stopped by SIGINT" in said
