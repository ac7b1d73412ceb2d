"""How a real run's measures are read: tune lines, patterns and result files."""

import json
import signal
import threading
import time

import psutil
import pytest

from snakesweep.model.objective import OBJECTIVES
from snakesweep.model.run import Run
from support import wait_for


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
