"""Servers, git revisions, and what real programs print."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time

import pytest

from snakesweep import SweepError
from snakesweep.store import liveness
from snakesweep.store.round import Round
from support import Project, wait_for

PYTHON = [sys.executable, "-IS"]
SERVER = """import os, socket, sys
mode = sys.argv[2]
print("serving as", mode, flush=True)
if mode == "dies":
    sys.exit(3)
if mode == "daemon" and os.fork():
    sys.exit(0)
server = socket.create_server(("127.0.0.1", int(sys.argv[1]) + (mode == "deaf") * 20000))
while True:
    with server.accept()[0] as client:
        if client.recv(1):
            client.sendall(str(len(mode)).encode())
"""
CLIENT = """import socket, sys, time
client = socket.create_connection(("127.0.0.1", int(sys.argv[1])))
client.sendall(b"?")
print("#TUNE score=" + client.recv(9).decode(), file=sys.stderr)
open("asked", "w")
time.sleep(float(sys.argv[2]))
"""


def served(project, modes, sleep=0):
    project.write("server.py", SERVER).write("client.py", CLIENT)
    project.set(service={"start": [*PYTHON, "server.py", "{port}", "{mode}"]})
    return project.set(space={"mode": modes}, command=[*PYTHON, "client.py", "{port}", str(sleep)])


@pytest.mark.slow
def test_a_service_serves_each_run_and_its_faults_are_named(project):
    served(project, ["plain", "daemon", "dies", "deaf"]).sweep(2, budget=2, memory="200M", pin=True)
    runs = {run["score"] or run["notes"] + run["id"]: run for run in project.runs()}
    assert project.incumbent()["params"] == {"mode": "daemon"} and len(runs) == 4
    assert float(runs["5.0"]["service_maxrss_mb"]) > 1 and not project.processes()
    log = project.text("errors.log")
    assert "exit code 3: serving as dies" in log and "not ready after 2 s: serving as deaf" in log
    assert "score=6" in project.call(["sh", "-c", project.cli("best")])
    wait_for(lambda: not project.processes(), 5)


def test_nothing_of_a_service_outlives_a_kill(project):
    sweep = served(project, ["daemon"], sleep=60).set(budget=90).start()
    wait_for((project.path / "asked").exists)
    sweep.send_signal(signal.SIGKILL)
    sweep.communicate()
    wait_for(lambda: not project.processes(), 5)


def test_a_server_in_prepare_is_told_of_service(project):
    project.table("exit=1").sweep(prepare="sh -c 'sleep 60 &'")
    assert "'service'" in project.text("errors.log")


def commit(project, seconds=None):
    if seconds:
        project.write("work.sh", f"echo '#TUNE elapsed={seconds}' >&2\n")
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org"]
    project.call([*git, "add", "work.sh"])
    project.call([*git, "commit", "-q", "--allow-empty", "-m", "work"])


@pytest.mark.slow
def test_a_gate_between_revisions(project):
    project.set(space={"rev": {"git": ["base", "HEAD"]}}, command="sh {build_dir}/work.sh")
    project.set(objective="min-elapsed", baseline={"rev": "base"}, rep=3, env=None)
    with pytest.raises(SweepError, match="no git repository"):
        project.settings()
    project.call(["git", "init", "-q"])
    commit(project, 1.0)
    with pytest.raises(SweepError, match="no revision 'base'"):
        project.settings()
    project.call(["git", "tag", "base"])
    gate = ("compare", "rev=base", "rev=HEAD", "--fail-if-worse", "5%")
    project.sweep()
    assert "same commit" in project.cli(*gate)
    commit(project)
    project.sweep()
    project.cli(*gate)
    commit(project, 1.15)
    project.write("work.sh", "exit 1").sweep()
    assert "15% worse" in project.cli(*gate, status=1)
    assert "uncommitted changes" in project.text("errors.log")
    assert "elapsed=1.0" in project.call(["sh", "-c", project.cli("best")])


def printing(project, texts, **measure):
    project.set(space={"text": texts}, command="printf", args=["%b\\n", "{text}"], seed=1)
    project.sweep(measure=measure)
    return project.incumbent()


@pytest.mark.parametrize(
    "texts",
    [
        ["bw=980MiB/s (1028MB/s)", "bw=10.2GiB/s (11GB/s)"],
        ["bw=850us", "bw=1.20ms"],
        ["bw=980", "bw=12.5k, lat=3"],
        ["bw=900 kB", "bw=1.1 MB"],
        ["bw=59s", "bw=1m2.5s"],
        ["bw=12 optimal", "bw=14 feasible"],
        ["bw=\\033[1m5\\033[0m", "bw=\\033[32m7\\033[0m"],
    ],
)
def test_figures_are_compared_in_one_unit(project, texts):
    assert printing(project, texts, score=r"bw=([\d.]+)")["params"]["text"] == texts[1]
    assert set(project.notes().values()) == {"ok"}


def test_one_unit_is_kept_and_others_are_refused_by_name(project):
    assert printing(project, ["bw=2GiB/s", "bw=3GiB/s"], score=r"bw=([\d.]+)")["score"] == 3
    printing(project, ["bw=2GiB/s", "bw=3GiB/s", "bw=9 apples"], score=r"bw=([\d.]+)")
    assert project.incumbent()["score"] == 3 and "'apples'" in project.text("errors.log")


def test_the_unit_of_a_time_in_json(project):
    rows = [(900, "us", False), (1.2, "ms", False), (0, "ns", True)]
    for number, (value, unit, error) in enumerate(rows):
        result = {"real_time": value, "time_unit": unit, "error_occurred": error}
        project.write(f"{number}.json", json.dumps({"benchmarks": [result]}))
    measure = {"kind": "json", "path": "{run_dir}/r.json", "elapsed": "benchmarks.0.real_time"}
    project.set(space={"n": [0, 1, 2]}, command="cp", args="{n}.json {run_dir}/r.json")
    project.sweep(measure=measure, objective="min-elapsed")
    assert project.json("winner.json")["estimate"] == pytest.approx(9e-4)
    assert "error_occurred" in project.text("errors.log")


GOOGLE_BENCHMARK = """#include <benchmark/benchmark.h>
#include <cstdlib>
#include <string>
static void timed(benchmark::State& state) {
  double seconds = atof(getenv("SECONDS_EACH"));
  if (!seconds) state.SkipWithError("no input");
  for (auto _ : state) state.SetIterationTime(seconds);
}
int main(int count, char** words) {
  bool is_short = atof(getenv("SECONDS_EACH")) < 1e-3;
  auto unit = is_short ? benchmark::kMicrosecond : benchmark::kMillisecond;
  benchmark::RegisterBenchmark("timed", timed)->UseManualTime()->Iterations(3)->Unit(unit);
  benchmark::Initialize(&count, words);
  benchmark::RunSpecifiedBenchmarks();
}
"""


@pytest.mark.slow
@pytest.mark.skipif(not os.path.isdir("/usr/include/benchmark"), reason="needs libbenchmark-dev")
def test_google_benchmark_in_colour_and_in_json(project):
    project.write("b.cc", GOOGLE_BENCHMARK).call(["g++", "b.cc", "-o", "b", "-lbenchmark"])
    project.set(space={"time": ["0.0009", "0.0012", "0"]}, env={"SECONDS_EACH": "{time}"})
    project.set(command="./b --benchmark_color=true --benchmark_out={run_dir}/r.json", args="")
    in_json = {"kind": "json", "path": "{run_dir}/r.json", "elapsed": "benchmarks.0.real_time"}
    in_text = {"elapsed": r"manual_time +([\d.]+)"}
    for measure in (in_text, in_json | {"unit": "benchmarks.0.time_unit"}):
        project.sweep(measure=measure, objective="min-elapsed")
        rows = [float(row["elapsed"]) for row in project.rows().values() if row["notes"] == "ok"]
        assert sorted(rows) == pytest.approx([9e-4, 1.2e-3])
        assert project.json("winner.json")["estimate"] == pytest.approx(9e-4)


@pytest.mark.skipif(not shutil.which("fio"), reason="needs fio")
def test_fio(project):
    command = "fio --name=a --ioengine=null --size=1M --time_based --runtime=300ms"
    project.set(space={"rate": ["512k", "2g"]}, command=command)
    project.sweep(args="--rate={rate}", measure={"score": r"READ: bw=([\d.]+)"})
    assert project.incumbent()["params"]["rate"] == "2g"


def test_values_in_json_and_yaml_templates(project):
    project.write("a.in", '{"shape": {shape}, "m": {m}}').write("b.in", "{if:m}m: {m}\ntol: {tol}")
    space = {"shape": [[8, 8]], "tol": ["1e-05"], "m": {"choice": [1], "when": "tol > 1"}}
    project.set(space=space, files={"a.json": "a.in", "b.yaml": "b.in"}, args="score=1 {run_dir}")
    project.sweep()
    assert "{json:NAME}" in project.text("errors.log")
    project.write("a.in", '{"shape": {json:shape}, "m": {json:m}}').sweep()
    files = project.incumbent()["files"]
    assert files == {"a.json": '{"shape": [8, 8], "m": null}', "b.yaml": "tol: 1.0e-05"}


def test_options_and_comments_in_a_list_of_instances(project):
    project.write("list.txt", "000 --seed 11\nsmall   # quick\nNew York\n")
    project.table("score=1 {instance}").sweep(instances={"file": "list.txt"})
    metas = (project.json(f"runs/{run['run_id']}/meta.json") for run in project.runs())
    assert sorted(m["command"][4:] for m in metas) == [
        ["000", "--seed", "11"],
        ["New York"],
        ["small"],
    ]
    padded = project.set(instances={"range": ["0009", "0010"]}).settings().instances.searched
    assert [one.key for one in padded] == ["0009", "0010"]


def test_iraces_values_ranges_and_precedence(project):
    def configs(text):
        project.write("p.txt", text).set(space="p.txt", command="x").sweep(confirm=False)
        return sorted(line.split("\t")[-1] for line in project.text("configs.tsv").splitlines()[1:])

    assert configs("""o "-" c ("O2 -fx", 'a b')\n""") == ["'-a b'", "-O2 -fx"]
    assert configs('a "" i (-2, 2)\n[forbidden]\na %in% -1:1\n') == ["-2", "2"]
    assert configs('p "" i (3, 3)\nq "" i ("p/2", 2)\n') == ["3 1", "3 2"]
    for rule, cause in (("b * b %% 2 == 0", "brackets"), ("5 <= a", "as.numeric")):
        with pytest.raises(SweepError, match=cause):
            configs(f'a "" c (1, 10)\nb "" i (1, 3)\n[forbidden]\n{rule}\n')


def test_a_start_may_name_an_inactive_parameter(project):
    space = {"alg": ["as", "acs"], "q0": {"choice": [1, 2], "when": "alg == 'acs'"}}
    project.sweep(
        space=space, start=[{"alg": "as", "q0": "NA"}], samples=1, args="score=1 {alg} {q0}"
    )
    assert project.incumbent()["params"] == {"alg": "as"}


def test_a_moved_project_gives_its_new_paths(project, tmp_path):
    project.table("score=1").sweep(build="touch {build_dir}/x", env={"X": "{build_dir}/x"})
    shutil.move(project.path, tmp_path / "moved")
    moved = Project(tmp_path / "moved").set(**project.given)
    assert str(project.path) not in moved.cli("best") + moved.cli("summary")
    moved.sweep()
    assert str(project.path) not in json.dumps(moved.incumbent()) and len(moved.launches()) == 1


def test_a_kill_while_freezing_leaves_the_round_usable(project):
    project.write("sweeps/round-001/frozen/.part/copy", "half")
    project.table("score=1").sweep(freeze=["solver.py"])
    assert project.round_name == "round-001"


def test_children_of_system_do_not_count_twice(project):
    code = "import os; held = b'x' * (200 << 20)\nfor _ in range(150): os.system('true')"
    project.table("", rep=3).set(command=[*PYTHON, "-c", code], measure="wall", budget=60)
    project.sweep(objective="min-elapsed", memory="300M")
    assert project.notes() == {"000": "ok"}


def test_a_sweep_on_another_host_is_seen_by_its_heartbeat(project):
    project.table("score=1").sweep()
    round_ = Round(project.round.resolve())
    project.write(
        "sweeps/latest/round.json", json.dumps(project.json("round.json") | {"status": "running"})
    )
    for age, is_alive in ((1, True), (600, False)):
        project.write("sweeps/latest/.alive", json.dumps({"host": "far", "at": time.time() - age}))
        assert liveness.is_alive(round_) == is_alive


def test_slurm_jobs_that_are_no_longer_listed_end(project, monkeypatch):
    from snakesweep.drivers.backends import slurm
    from snakesweep.drivers.snakemake.cluster_events import SlurmStates

    project.write("bin/squeue", "#!/bin/sh\necho 3 RUNNING\n", executable=True).write("done", "")
    monkeypatch.setenv("PATH", f"{project.path / 'bin'}:{os.environ['PATH']}")
    monkeypatch.setenv("SLURM_CLUSTERS", "")
    states = SlurmStates(lambda: ["1", "2", "3"])
    states.markers["1"] = str(project.path / "done")
    assert states.mended({"2": "RUNNING"}, 0) == {"1": "COMPLETED", "2": "RUNNING", "3": "RUNNING"}
    assert states.mended({}, 60)["2"] == "FAILED"
    assert slurm.plain_id("17;far") == "17" and slurm.is_passing("AssocGrpSubmitJobsLimit")


@pytest.mark.parametrize("cwd", [".", "work", "{run_dir}"])
def test_the_winners_command_runs_as_it_is_pasted(project, cwd):
    place = {"work": "work/", "{run_dir}": ""}.get(cwd, "")
    project.write(f"{place}data", "from data\n").write("x.in", "x is {x}\n")
    path = "x.txt" if cwd == "{run_dir}" else "{run_dir}/x.txt"
    project.set(space={"x": [7]}, files={"x.txt": "x.in"}, command=["sh", "-c", f"cat data {path}"])
    project.sweep(cwd=cwd, measure="wall", objective="min-elapsed")
    line = json.loads(project.cli("summary", "--json"))["best"]["command_line"]
    done = subprocess.run(["bash", "-c", line], cwd=project.path, capture_output=True, text=True)
    assert done.stdout == "from data\nx is 7\n", done.stderr
