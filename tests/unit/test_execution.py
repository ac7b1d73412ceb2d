"""Real programs under a real runner."""

import json
import os
import signal
import subprocess
import sys
import threading
import time

import psutil
import pytest

from snakesweep import limits
from snakesweep.execution.pool import RunnerPool
from snakesweep.records.objective import OBJECTIVES
from snakesweep.records.run import Run
from support import wait_for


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


def verdict(meta):
    result = Run.from_meta(meta)
    return result.status(OBJECTIVES["max-score"]), result.value(OBJECTIVES["max-score"])


@pytest.mark.parametrize(
    ("printed", "expected"),
    [
        ("#TUNE score=1\n#TUNE score=2\nsee #TUNE score=3", ("ok", 3)),
        ("50%\r#TUNE score=0\r\n", ("ok", 0)),
        ("#TUNE Score = -4, correct=true", ("ok", -4)),
        ("#TUNE score=1.5D+03", ("ok", 1500)),
        ("#TUNE score=5 correct=0", ("incorrect", 5)),
        ("#TUNE score=5 correct=maybe", ("incorrect", 5)),
        *(
            (line, ("no-measurement", None))
            for line in (
                *(f"#TUNE score={text}" for text in ("nan", "inf", "1e999", "1,5", " elapsed=1")),
                *("#TUNE elapsed=1", "#TUNE score=1 elapsed=-3", "#TUNED score=1", ""),
            )
        ),
    ],
)
def test_tune_lines(run, project, printed, expected):
    project.write("printed", printed)
    assert verdict(run("cat printed >&2")) == expected


@pytest.mark.parametrize(
    ("printed", "expected"),
    [
        ("best 1\nbest 2.5\nPASS", ("ok", 2.5)),
        ("best 1.5D+03\nPASS", ("ok", 1500)),
        ("best 3\n", ("incorrect", 3)),
        ("best 3\nPASS=0", ("incorrect", 3)),
        ("PASS", ("no-measurement", None)),
        ("x" * 262_140 + "\nbest 123456\nPASS\n" + "y best 9\n" * 99_999, ("ok", 123456)),
    ],
    ids=range(6),
)
def test_patterns(run, project, printed, expected):
    patterns = {"score": r"^best ([\d.]+)", "correct": r"PASS=?(\d)?"}
    measure = {"kind": "regex", "stream": "stdout", "patterns": patterns}
    project.write("printed", printed)
    assert verdict(run("cat printed", measure=measure)) == expected


def test_result_files(run, project):
    as_json, plain = ({"kind": k, "path": str(project.path / "r")} for k in ("json", "file"))
    meta = run("""echo '{"score": 3, "elapsed": 2, "nodes": 7, "x": "y"}' > r""", measure=as_json)
    assert verdict(meta) == ("ok", 3) and meta["measure"]["metrics"] == {"nodes": 7}
    assert verdict(run("true", measure=as_json)) == ("no-measurement", None)
    assert "nodes" in (project.path / "r").read_text()
    assert verdict(run("""echo '{"score": NaN}' > r""", measure=as_json))[0] == "no-measurement"
    assert verdict(run("echo 4 >> r; echo 5 >> r", measure=plain)) == ("ok", 4)
    printed = {"kind": "file", "path": str(project.path / "run" / "stdout.txt")}
    assert verdict(run("echo 6", measure=printed)) == ("ok", 6)
    only_the_warmup = "test -e once || echo 9 > r; touch once"
    assert verdict(run(only_the_warmup, measure=plain, warmup=1))[0] == "no-measurement"


def correctness(meta):
    return verdict(meta)[0], Run.from_meta(meta).detail


@pytest.mark.parametrize("kind", ["tune-line", "regex", "json"])
def test_every_measure_has_the_same_rule_for_true(run, project, kind):
    patterns = {"score": r"score=(\d)", "correct": r"correct=(\S*)"}
    measure = {"kind": kind, "stream": "stderr", "patterns": patterns}
    measure["path"] = str(project.path / "r")

    def judged(word):
        project.write("line", f"#TUNE score=1 correct={word}\n")
        project.write("json", json.dumps({"score": 1, "correct": word}))
        return correctness(run("cat line >&2; cp json r", measure=measure, check=["true"]))

    for word in (1, 1.0, True, "T", "OK.", "Passed", "SUCCESSFUL", ".TRUE."):
        assert judged(word) == ("ok", ""), word
    for word in (0, 0.0, False, "WRONG", "F", "incorrect", "FAILED!"):
        assert judged(word) == ("incorrect", ""), word
    for word in ("maybe", 2, -1, "", "!ok"):
        notes, detail = judged(word)
        assert notes == "incorrect" and f"'{word}' is neither" in detail
        assert ("no group" if kind == "regex" else "1 or 0") in detail


@pytest.mark.parametrize(
    ("pattern", "printed", "notes", "named"),
    [
        ("tour is valid", "tour is valid", "ok", False),
        ("errors: 0", "errors: 0", "ok", False),
        ("(tour is valid)", "tour is valid", "ok", False),
        ("(tour is valid)", "tour is broken", "incorrect", False),
        (r"(?P<v>[Tt]our\s+is valid\.)", "Tour  is valid.", "ok", False),
        ("(PASS|OK)", "OK", "ok", False),
        ("(PASS|FAIL)", "PASS FAIL", "incorrect", False),
        ("(PASS)|(FAIL)", "FAIL", "incorrect", False),
        ("(PASS)|(BROKEN)", "BROKEN", "incorrect", True),
        ("(PASS|BROKEN)", "BROKEN", "incorrect", True),
        ("result: (ok)?", "result: bad", "incorrect", True),
        ("(?:optimal|feasible)", "feasible", "ok", False),
    ],
)
def test_a_correct_pattern(run, pattern, printed, notes, named):
    patterns = {"score": r"best (\d)", "correct": pattern}
    measure = {"kind": "regex", "stream": "stdout", "patterns": patterns}
    found, detail = correctness(run(["echo", "best 1", printed], measure=measure))
    assert (found, "neither" in detail) == (notes, named)


@pytest.mark.parametrize("kind", ["file", "json"])
@pytest.mark.parametrize(
    "how", ["deadline", "timeout", "warm-up", "check", "stop", "runner killed", "runner terminated"]
)
def test_a_run_cut_short_puts_the_earlier_file_back(run, pool, project, kind, how):
    def interfere():
        wait_for((project.path / "started").exists)
        runner = next(p for p in psutil.Process().children() if p.cwd() == str(project.path))
        if how.startswith("runner"):
            runner.send_signal(signal.SIGKILL if how == "runner killed" else signal.SIGTERM)
        else:
            pool.stop()

    project.write("r", "mine")
    script = "echo 1 > r; touch started; sleep 60"
    more = {
        "deadline": {"deadline": time.time() + 1},
        "timeout": {"timeout": 0.3},
        "warm-up": {"warmup": 1},
        "check": {"argv": ["sh", "-c", "echo 2 > r"], "check": ["sh", "-c", script]},
    }.get(how, {})
    if how not in ("deadline", "timeout"):
        threading.Thread(target=interfere).start()
    run(script, measure={"kind": kind, "path": str(project.path / "r")}, **more)
    assert (project.path / "r").read_text() == "mine" and not (project.path / "r.stale").exists()


@pytest.mark.parametrize("half_written", [True, False])
def test_a_file_left_aside_by_a_kill_comes_back(run, project, half_written):
    project.write("r.stale", "7")
    if half_written:
        project.write("r", "1")
    meta = run("true", measure={"kind": "file", "path": str(project.path / "r")})
    assert verdict(meta)[0] == "no-measurement"
    assert (project.path / "r").read_text() == "7" and not (project.path / "r.stale").exists()


def under_limits(project, soft, hard, script):
    start = f"""
import os, resource
from snakesweep.errors import SweepError
from snakesweep.execution.descriptors import reserve_descriptors
from snakesweep.execution.pool import RunnerPool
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
