"""A timed run gets its cores and its own server, and is judged by the objective's clock."""

import shutil
import signal
import socket
import subprocess
import sys
import threading

import psutil
import pytest
import yaml

from snakesweep.drivers.backends import slurm
from snakesweep.drivers.backends.backend import RunJob
from snakesweep.drivers.backends.requests import request_of
from snakesweep.model.config import Config
from snakesweep.model.plan import PlannedRun
from support import CHECKOUT, SOLVER, wait_for

PYTHON = [sys.executable, "-IS"]
TIMED = {"measure": "wall", "objective": "min-elapsed"}
#: Keeps as many processes busy as its argument says, for half a second.
BUSY = """import os, sys, time
until = time.time() + 0.5
for _ in range(int(sys.argv[1]) - 1):
    if not os.fork():
        break
while time.time() < until:
    pass
"""


def overlaps(project):
    metas = [project.json(f"runs/{run['run_id']}/meta.json") for run in project.runs()]
    spans = sorted((m["ended_at"] - m["busy_sec"], m["ended_at"], m["name"]) for m in metas)
    return [{a[2], b[2]} for a in spans for b in spans if a < b and b[0] < a[1] - 0.35]


def test_runs_that_use_more_cores_than_they_ask_for_go_one_at_a_time(project):
    project.write("busy.py", BUSY).table("2", "2", "2", rep=2)
    project.set(command=[*PYTHON, "busy.py"], **TIMED).snakemake(cores=2)
    assert len(project.runs()) == 6 and not overlaps(project)
    assert list((project.round / "attempts").iterdir())
    assert "measured again" in project.text("errors.log")


@pytest.mark.slow
def test_a_run_beside_a_wider_one_is_measured_again_too(project):
    project.write("busy.py", BUSY).table("1", "2", "1", "1")
    project.sweep(2, command=[*PYTHON, "busy.py"], **TIMED)
    assert len(project.runs()) == 4 and not any("001" in pair for pair in overlaps(project))


@pytest.mark.parametrize(
    ("threads", "settings"), [("1", TIMED), ("2", {"objective": "min:maxrss_mb"})]
)
def test_other_runs_stay_side_by_side(project, threads, settings):
    project.write("busy.py", BUSY).table(*[threads] * 4)
    project.sweep(2, command=[*PYTHON, "busy.py"], **({"measure": "wall"} | settings))
    assert overlaps(project) and not (project.round / "attempts").exists()


@pytest.mark.parametrize("with_runner", [False, True])
def test_a_suspended_run_is_no_measurement(project, with_runner):
    script = "echo $$ >> launches.log; test $(wc -l < launches.log) = 2 || kill -STOP $$"
    project.table("").set(command=["sh", "-c", script], **TIMED)
    sweep = threading.Thread(target=project.sweep)
    sweep.start()
    program = psutil.Process(int(wait_for(project.launches)[0]))
    wait_for(lambda: program.status() == psutil.STATUS_STOPPED)
    if with_runner:
        program.parent().send_signal(signal.SIGSTOP)
        program.parent().send_signal(signal.SIGCONT)
    program.send_signal(signal.SIGCONT)
    sweep.join()
    assert len(project.launches()) == 2 and project.notes() == {"000": "ok"}


@pytest.mark.parametrize("instances", [None, ["a", "b"]])
@pytest.mark.slow
def test_a_long_untimed_set_up_is_not_capped(project, instances):
    rows = ["sleep=0.1 elapsed=0.1", "sleep=0.1 elapsed=0.11", "sleep=0.7 elapsed=0.01"]
    project.table(*(f"{row} on={{instance}}" if instances else row for row in rows), rep=2)
    project.sweep(objective="min-elapsed", race=True, instances=instances, confirm=False)
    assert project.incumbent()["id"] == "002"


SERVER = """import socket, sys
family = socket.AF_INET6 if ":" in sys.argv[1] else socket.AF_INET
server = socket.create_server((sys.argv[1], int(sys.argv[2])), family=family)
while True:
    with server.accept()[0] as client:
        if client.recv(1):
            client.sendall(sys.argv[3].encode())
"""
CLIENT = """import socket, sys
client = socket.create_connection((sys.argv[1], int(sys.argv[2])))
if sys.argv[3:]:
    client.sendall(b"?")
    print("#TUNE score=" + client.recv(9).decode(), file=sys.stderr)
"""


def served(project, address, port, **service):
    project.write("server.py", SERVER).write("client.py", CLIENT)
    start = [*PYTHON, "server.py", address, port, "{n}"]
    command = [*PYTHON, "client.py", address, port, "ask"]
    return project.set(
        space={"n": [1, 2, 3, 4]}, command=command, service={"start": start, **service}
    )


def test_a_fixed_port_serves_only_the_runs_own_server(project):
    with socket.create_server(("127.0.0.1", 0)) as old:
        port = str(old.getsockname()[1])
        served(project, "127.0.0.1", port, ready=[*PYTHON, "client.py", "127.0.0.1", port])
        assert "ready before it was started" in project.sweep(2).failure
        assert not project.rows()
    assert not project.sweep(2).failure
    board = project.text("leaderboard.csv").splitlines()[1:]
    assert [line.split(",")[1:3] for line in board] == [[n, f"{n}.0"] for n in "4321"]


def test_the_wait_for_a_server_does_not_use_up_its_only_connection(project):
    served(project, "127.0.0.1", "{port}")
    serves_once = SERVER.replace("while True:", "if True:") + "import time\ntime.sleep(60)\n"
    project.write("server.py", serves_once)
    project.sweep(confirm=False, timeout=5)
    assert set(project.notes().values()) == {"ok"}


def test_a_server_on_the_ipv6_loopback_gets_ready(project):
    served(project, "::1", "{port}").sweep(budget=5)
    assert set(project.notes().values()) == {"ok"}


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("redis-server"), reason="needs Redis")
def test_the_redis_recipe_waits_until_the_data_is_loaded(project):
    place = ["--port", "0", "--unixsocket", "fill.sock", "--dir", str(project.path)]
    with subprocess.Popen(["redis-server", *place], cwd=project.path, stdout=subprocess.DEVNULL):
        wait_for((project.path / "fill.sock").exists)
        fill = "for i = 1, 2000 do redis.call('set', i, string.rep(i, 9)) end"
        project.call(["redis-cli", "-s", "fill.sock", "eval", fill, "0"])
        project.call(["redis-cli", "-s", "fill.sock", "shutdown", "save"])
    recipe = yaml.safe_load((CHECKOUT / "examples/redis/sweep.yaml").read_text())["service"]
    slowly = "--key-load-delay 500 --loading-process-events-interval-bytes 1024"
    start = f"redis-server --bind 127.0.0.1 --port {{port}} --dir {project.path} --save '' {slowly}"
    project.table("").set(service={"start": start, "ready": recipe["ready"]})
    project.sweep(command="redis-cli -p {port} dbsize", measure={"score": r"^(\d+)$"})
    assert project.incumbent()["score"] == 2000


@pytest.mark.parametrize("reason", ["InvalidAccount", "PartitionNodeLimit"])
def test_a_pending_reason_that_can_pass_is_waited_out(reason):
    assert slurm.is_doubtful(reason) and not slurm.is_hopeless(reason)


def test_a_cluster_job_asks_for_the_memory_of_both_server_and_client(project):
    settings = served(project, "127.0.0.1", "{port}").set(memory="1G").settings()
    job = RunJob("key", {}, Config("000"), 1, 0, PlannedRun("000", 1))
    assert request_of(job, settings)["mem_mb"] == 2 * 1024 + 300


@pytest.mark.parametrize(
    "parameter", [{"flag": "--fast", "default": "on"}, {"choice": ["", "x"], "default": "x"}]
)
def test_a_default_beside_an_empty_value_gives_two_commands(project, parameter):
    project.sweep(space={"fast": parameter}, command=[*SOLVER, "score=1"], confirm=False)
    commands = {project.text(f"runs/{run['run_id']}/argv.txt") for run in project.runs()}
    assert len(commands) == 2
