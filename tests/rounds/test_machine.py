"""`pin`, `memory`, `prepare`, `freeze`, `exclusive`, and a program that changes under a sweep."""

import os
import sys
import time

import pytest

from snakesweep.drivers.backends.requests import combined
from snakesweep.errors import SweepError
from snakesweep.report.publish import Reports
from snakesweep.run.confinement import whole_cores_first
from snakesweep.search.samplers.process import Process

SH = ["sh", "-c", 'echo $ID $REP >> launches.log; eval "$0"']
TIMED = {"measure": "wall", "objective": "min-elapsed"}
CPUS = sorted(os.sched_getaffinity(0))


def spans(project):
    metas = [project.json(f"runs/{run['run_id']}/meta.json") for run in project.runs()]
    return [(meta["ended_at"] - meta["busy_sec"], meta["ended_at"], meta) for meta in metas]


@pytest.mark.parametrize("allowed", [CPUS[:2], CPUS[-1:]])
def test_pinned_runs_share_no_cpu_and_stay_inside_ours(project, capsys, allowed):
    show = "'grep Cpus_allowed_list /proc/self/status; sleep 0.05'"
    project.table(*[show] * 5, {"args": show, "omp": 2}).set(command=SH, pin=True, **TIMED)
    os.sched_setaffinity(0, allowed)
    try:
        project.sweep(4)
    finally:
        os.sched_setaffinity(0, CPUS)
    for began, ended, meta in spans(project):
        assert set(meta["cpus"]) <= set(allowed) and len(meta["cpus"]) == min(
            meta["omp"], len(allowed)
        )
        seen = project.text(f"runs/{meta['run_id']}/stdout.txt").split()[1]
        assert seen.replace("-", ",") == ",".join(map(str, meta["cpus"]))
        for other_began, other_ended, other in spans(project):
            if other != meta and max(began, other_began) + 0.02 < min(ended, other_ended):
                assert not set(other["cpus"]) & set(meta["cpus"])
    assert "exclusive" not in capsys.readouterr().err


def test_whole_cores_come_before_sibling_threads():
    assert whole_cores_first([0, 1, 2, 3, 5], lambda cpu: str(cpu // 2)) == [0, 2, 5, 1, 3]


HOLD = """
import mmap, os, sys, time
how, size = sys.argv[1], int(sys.argv[2]) << 20
held = mmap.mmap(-1, size, mmap.MAP_PRIVATE) if how == "reserve" else b"x" * size * (how != "own")
own = size if how == "own" else 0
waiting, filling = os.pipe()
for _ in "abc":
    if not os.fork():
        held_too = b"y" * own
        os.close(filling)
        os.read(waiting, 1)  # until all three hold theirs
        time.sleep(1.5 if own else 0.4)
        os._exit(0)
os.close(filling)
[os.wait() for _ in "abc"]
"""


@pytest.mark.slow
def test_memory_covers_the_tree_and_counts_what_is_held_once(project):
    project.write("hold.py", HOLD).table("reserve 8000", "share 60", "own 60", rep=2)
    project.sweep(2, command=[sys.executable, "-IS", "hold.py"], memory="120M", **TIMED)
    assert list(project.notes().values()) == ["ok", "ok", "out-of-memory"]
    assert "held over 120 MiB" in project.text("errors.log") and not project.processes()
    project.sweep(2, memory="1 GB", rep=1)
    assert project.round_name == "round-002" and set(project.notes().values()) == {"ok"}
    with pytest.raises(SweepError, match=r"cannot be '512'.*such as 512M"):
        project.sweep(memory=512)


def test_a_cluster_job_gets_one_kind_of_memory_and_no_tasks_for_each_gpu():
    profile = {"mem_mb_per_cpu": 500, "mem_mb": 1000, "gres": "gpu:2", "slurm_extra": "-a -b"}
    asked = combined(profile, {"mem_mb": 2348, "exclusive": True}, {}, is_generic=False)
    assert asked == {
        "mem_mb": 2348,
        "gres": "gpu:2",
        "tasks_per_gpu": 0,
        "slurm_extra": "-a -b --exclusive",
    }


def test_prepare_is_untimed_and_comes_before_each_run(project):
    restore = [
        "sh",
        "-c",
        "test $ID != 001 || { echo no space >&2; exit 7; }; cp first data; sleep 0.5",
    ]
    project.write("first", "1").write("data", "").table(*["'grep -qx 1 data && echo 2 > data'"] * 2)
    project.sweep(command=SH, prepare=restore, warmup=1, inputs=["data"], **TIMED)
    assert project.notes() == {"000": "ok", "001": "failed"} and project.launches() == ["000 1"] * 2
    assert float(project.rows()["000"]["elapsed"]) < 0.5
    assert project.text("runs/001_rep001/prepare.txt") == "no space\n"


#: The third config does what a user would do by hand meanwhile.
PROGRAM = '#!/bin/sh\ntest $ID != 002 || sh edit.sh\necho "#TUNE score=1$(cat "$1")" >&2\n'
EDITS = {
    "program": "sed s/=1/=9/ program > new; chmod +x new; mv new program",
    "in/data": "echo 9 > in/data",
}


@pytest.fixture
def edited(project):
    project.write("program", PROGRAM, executable=True).write("in/data", "0")
    return project.table(*["in/data"] * 5).set(command="./program", inputs=["in"])


@pytest.mark.parametrize(("name", "label"), [("program", "./program"), ("in/data", "./in")])
def test_a_change_stops_the_sweep_and_mixes_nothing(edited, name, label):
    failure = edited.write("edit.sh", EDITS[name]).sweep().failure
    assert failure.startswith(f"{label} changed") and f"freeze: [{label}]" in failure
    assert [row["score"] for row in edited.rows().values()] == ["10.000000"] * 2
    edited.write("edit.sh", "").sweep()
    assert edited.round_name == "round-002" and len(edited.rows()) == 5


def test_the_same_bytes_again_are_no_change(edited):
    assert (
        not edited.write("edit.sh", "cp program new; mv new program; touch in/data").sweep().failure
    )
    assert len(edited.rows()) == 5


def test_a_changed_instance_or_source_stops_it_too(edited):
    edited.write("edit.sh", EDITS["in/data"]).table(*["{instance}"] * 4)
    assert "./in/data changed" in edited.sweep(inputs=None, instances="in").failure
    edited.write("edit.sh", "echo >> source").write("source", "").table(*["in/data"] * 9)
    edited.set(env={"ID": "{id}", "BUILT": "{build_dir}"})
    assert (
        "./source changed"
        in edited.sweep(instances=None, build="cp source {build_dir}/{id}").failure
    )


@pytest.mark.parametrize("cwd", [".", "{run_dir}"])
def test_frozen_copies_keep_a_round_whole(edited, cwd):
    script = f"cd {edited.path}; " + "; ".join(EDITS.values())
    edited.write("edit.sh", script).set(freeze=["program", "in"], inputs=["in", "edit.sh"], cwd=cwd)
    assert not edited.sweep().failure and (edited.path / "in/data").read_text() == "9\n"
    assert [row["score"] for row in edited.rows().values()] == ["10.000000"] * 5
    edited.table(*["in/data"] * 6).sweep(round="round-001")
    assert edited.rows()["005"]["score"] == "10.000000" and "frozen copy" in edited.text(
        "errors.log"
    )
    edited.sweep(round=None)
    assert edited.round_name == "round-002" and edited.rows()["000"]["score"] == "99.000000"


def test_exclusive_keeps_reports_and_the_model_from_timed_runs(project, monkeypatch):
    worked = []

    def timed(owner, name):
        method = getattr(owner, name)

        def wrapper(*args, **options):
            began, result = time.time(), method(*args, **options)
            worked.append((name, began, time.time()))
            return result

        monkeypatch.setattr(owner, name, wrapper)

    timed(Reports, "tables")
    timed(Process, "predict")
    project.set(space={"score": {"float": [0, 1]}}, args="score={score} sleep=0.05", confirm=False)
    project.sweep(2, search="adaptive", samples=16, exclusive=True, elapse=600)
    assert [name for name, _, _ in worked].count("tables") > 1 and len(worked) > 4
    for _, began, ended in worked:
        assert all(ended <= start + 0.01 or end <= began for start, end, _ in spans(project))


WRITE = "printf '#!/bin/sh\\n# %s\\n' $0 > prog; chmod +x prog"


@pytest.mark.parametrize(
    "settings",
    [
        {"command": ["sh", "-c", WRITE, "{n}"], "check": "./prog"},
        {"command": ["sh", "-c", f"{WRITE}; ./prog", "{n}"]},
        {"command": "./prog {n}", "prepare": ["sh", "-c", WRITE, "{n}"]},
        {"command": "sh generate prog {n}"},
        {"command": "src/prog {n}", "build": "make -C src", "inputs": ["src"]},
        {"command": "src/prog {n}", "build": "make -C src", "freeze": ["src"]},
    ],
)
def test_what_the_sweep_writes_itself_is_no_change(project, capsys, settings):
    project.write("prog", "#!/bin/sh\n", executable=True).write("generate", 'echo "# $2" >> $1')
    project.write("src/Makefile", "prog:\n\tcp ../../../../prog . || cp ../prog .\n")
    project.set(space={"n": [1, 2, 3]}, args="", **TIMED, **settings)
    for _ in range(3):
        assert not project.sweep().failure and set(project.notes().values()) == {"ok"}
    assert project.round_name == "round-001" and "frozen copy" not in capsys.readouterr().err


def test_a_program_that_the_build_makes_is_watched_and_cannot_be_frozen(edited):
    edited.write("Makefile", "built:\n\tcp program built\n").write(
        "edit.sh", "sed -i s/=1/=9/ built"
    )
    assert "./built changed" in edited.sweep(command="./built", build="make built").failure
    with pytest.raises(SweepError, match="no run would get what 'build' makes"):
        edited.sweep(freeze=["built"])
