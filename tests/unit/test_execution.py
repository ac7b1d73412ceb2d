"""Real programs under a real runner: their processes, streams and resources."""

import os
import signal
import subprocess
import sys
import threading
import time

import psutil
import pytest

from snakesweep import limits
from support import wait_for


def programs(project):
    return [argv for argv in project.processes() if "-IS" not in argv]


STUBBORN = "trap '' TERM; (sleep 60 &) ; setsid sleep 60 & touch started; sleep 60"


def test_a_timeout_ends_the_whole_tree(run, project):
    meta = run(STUBBORN, timeout=0.3)
    assert (meta["outcome"], meta["exit_code"]) == ("timeout", 124)
    assert programs(project) == []


def test_a_timeout_sends_term_first(run, project):
    meta = run("trap 'touch polite; exit 0' TERM; sleep 60 & wait", timeout=0.5)
    assert meta["outcome"] == "timeout" and (project.path / "polite").exists()


def test_a_background_child_does_not_hold_the_run(run, project):
    meta = run("setsid sleep 60 & echo '#TUNE score=1' >&2")
    assert meta["outcome"] == "completed" and meta["wall_sec"] < 20
    assert programs(project) == []


@pytest.mark.parametrize("how", ["deadline", "stop", "runner killed", "runner terminated"])
def test_a_stopped_run_leaves_no_record_and_no_process(run, pool, project, how):
    def interfere():
        wait_for((project.path / "started").exists)
        runner = next(p for p in psutil.Process().children() if p.cwd() == str(project.path))
        if how == "stop":
            pool.stop()
        elif how != "deadline":
            runner.send_signal(signal.SIGKILL if how == "runner killed" else signal.SIGTERM)

    threading.Thread(target=interfere).start()
    assert run(STUBBORN, deadline=time.time() + 1 if how == "deadline" else None) is None
    assert not (project.path / "run" / "meta.json").exists()
    wait_for(lambda: programs(project) == [], seconds=2)


def test_a_flood_of_output_is_stored_head_and_tail(run, project):
    flood = "head -c 60000000 /dev/zero | tr '\\0' '\\377'"
    meta = run(f"exec >&2; echo first; {flood}; printf '\\n#TUNE score=7\\n'; {flood}; echo last")
    assert meta["measure"]["score"] == 7
    stored = (project.path / "run" / "stderr.txt").read_bytes()
    assert stored.startswith(b"first\n\xff") and stored.endswith(b"\xfflast\n")
    assert 0 < len(stored) - limits.OUTPUT_HEAD_BYTES - limits.OUTPUT_TAIL_BYTES < 100
    assert len(os.listdir(project.path / "run")) == 7
    assert run("true")["maxrss_kb"] < 40_000


def test_output_just_past_the_head_is_stored_whole(run, project):
    size = limits.OUTPUT_HEAD_BYTES + 1000
    run(f"head -c {size} /dev/zero")
    assert (project.path / "run" / "stdout.txt").read_bytes() == bytes(size)


def test_each_run_has_its_own_peak_and_cpu_time(run):
    big = run([sys.executable, "-c", "x = b'x' * 200_000_000"])
    small = run("sleep 0.3")
    assert big["maxrss_kb"] > 190_000 > 4 * small["maxrss_kb"]
    assert small["cpu_sec"] < big["cpu_sec"] and small["wall_sec"] >= 0.3


def test_stdin_is_the_whole_file_or_nothing(run, project):
    project.write("in.txt", "12345")
    script = 'echo "#TUNE score=$(wc -c)" >&2'
    given = {"stdin": str(project.path / "in.txt"), "warmup": 1}
    assert [run(script, **more)["measure"]["score"] for more in (given, given, {})] == [5, 5, 0]


def test_a_program_starts_with_default_signals_and_no_stray_descriptor(run, project):
    run(["grep", "-E", "Sig(Ign|Blk)", "/proc/self/status"])
    masks = (project.path / "run" / "stdout.txt").read_text().split()[1::2]
    assert [int(mask, 16) & 0x7FFFFFFF for mask in masks] == [0, 0]
    run(["ls", "/proc/self/fd"])
    assert (project.path / "run" / "stdout.txt").read_text().split() == ["0", "1", "2", "3"]


@pytest.mark.parametrize(
    ("program", "cause"),
    [
        ("./absent", "command not found"),
        ("solver.py", "write ./solver.py"),
        ("./solver.py", "not executable"),
        ("./folder", "is a directory"),
        ("./shebang", "bad #! line"),
        ("./bare", "no #! line"),
    ],
)
def test_a_program_that_cannot_start(run, project, program, cause):
    project.write("folder/x", "").write("shebang", "#!/no/such\n", True).write("bare", "ls\n", True)
    meta = run([program])
    assert (meta["outcome"], meta["exit_code"]) == ("missing-bin", 127) and cause in meta["detail"]


def test_a_crash_is_named(run):
    meta = run("kill -SEGV $$")
    assert (meta["outcome"], meta["exit_code"]) == ("killed-or-incomplete", 139)


def test_env_txt_holds_no_secret(run, project, monkeypatch):
    for name in ("MY_PASSWORD", "SLURM_JWT", "MKL_NUM_THREADS"):
        monkeypatch.setenv(name, "x")
    run("true", env={"MINE": "1"}, omp=8)
    lines = set((project.path / "run" / "env.txt").read_text().splitlines())
    assert {"MINE=1", "OMP_NUM_THREADS=8", "MKL_NUM_THREADS=x"} <= lines
    assert not lines & {"MY_PASSWORD=x", "SLURM_JWT=x"}


def under_limits(project, soft, hard, script):
    start = f"""
import os, resource
from snakesweep.errors import SweepError
from snakesweep.run.pool import reserve_descriptors
from snakesweep.run.pool import RunnerPool
resource.setrlimit(resource.RLIMIT_NOFILE, ({soft}, {hard}))
"""
    return subprocess.check_output(
        [sys.executable, "-c", start + script], cwd=project.path, text=True
    )


def test_the_sweep_gets_more_open_files_and_the_program_does_not(project):
    script = """
reserve_descriptors(100)
reserve_descriptors(200)
held = [os.open(os.devnull, os.O_RDONLY) for _ in range(1200)]
pool, here = RunnerPool(held[-1:]), os.getcwd()
pool.run({"folder": here + "/run", "name": "a", "argv": ["sh", "-c", "ulimit -Sn; ulimit -Hn"],
          "cwd": here, "env": {}, "measure": {"kind": "wall"}, "timeout": 30})
pool.stop()
"""
    under_limits(project, 128, 2048, script)
    assert (project.path / "run" / "stdout.txt").read_text().split() == ["128", "2048"]


def test_a_hard_limit_that_is_too_low_names_the_cores_that_fit(project):
    script = """
try:
    reserve_descriptors(256)
except SweepError as error:
    print(error)
    reserve_descriptors(int(str(error).split("--cores ")[1].split(",")[0]))
"""
    assert "ulimit -n" in under_limits(project, 256, 1024, script)


def test_a_full_disk_is_an_error_and_no_result(run, project):
    (project.path / "run").mkdir()
    (project.path / "run" / "stdout.txt").symlink_to("/dev/full")
    with pytest.raises(OSError, match="No space left"):
        run("yes")
    assert not (project.path / "run" / "meta.json").exists() and programs(project) == []
