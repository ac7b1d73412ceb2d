"""What each measure makes of awkward output."""

import pytest

from snakesweep import limits
from snakesweep.run.measure import reading_for
from snakesweep.settings.measure_reader import parse_measure


def read(setting, printed=""):
    reading = reading_for(parse_measure(setting))
    if feed := reading.reader("stdout") or reading.reader("stderr"):
        feed(printed)
    return reading.result() | {"complaint": reading.complaint}


@pytest.mark.parametrize(
    ("printed", "expected"),
    [
        ("#TUNE score=1\nchecking... #TUNE score=9 correct=0", (9, False, None)),
        ("#TUNE score=1 correct=0 #TUNE score=2", (2, None, None)),
        ("#TUNE score=1\n#TUNE\nno #TUNE line if x=1\n#TUNE =====", (1, None, None)),
        ("#TUNE elapsed=850 us score=1 correct = 1", (1, True, 0.00085)),
    ],
)
def test_the_last_report_counts(printed, expected):
    found = read("tune-line", printed)
    assert (found["score"], found["correct"], found["elapsed"]) == expected


@pytest.mark.parametrize(
    ("pattern", "printed", "score"),
    [
        *((r"loss=([\d.]+)", f"loss=0.5\nloss={x}", None) for x in ("nan", "-Inf", "****", "1,5")),
        (r"loss=([\d.]+)", "loss=0.5\nloss=-2\nloss=info", -2),
        (r"loss=([\d.]+) at", "loss=0.5 at\nloss=1e-3 at", 0.001),
        (r"([\d.]+)", "1,234.5", 1234.5),
        (r"n=([\d.]+)", "n=1,234.5", 1234.5),
        (r"n=([\d.]+)", "n=1,234", None),
        (r"n=([\d.]+)", "n=1.5k", 1500),
        (r"n=([\d.]+)", "n=1.5.", 1.5),
        (r"n=(\d+)", "n=12.75, m=3", 12.75),
        (r".*(\d+) points", "got -12.5 points", -12.5),
        (r"(\d+) points", "run-5 points", 5),
        (r"^(\d+),", "12,345,6", 12),
        (r"^\d+,(\d+)$", "12,345", 345),
        (r"n=-(\d+)", "n=-3", 3),
        (r"(?<=n=(\d))", "n=3", 3),
    ],
)
def test_a_number_is_read_whole_or_not_at_all(pattern, printed, score):
    assert read({"score": pattern}, printed)["score"] == score


@pytest.mark.parametrize("pattern", [r"took ([\d.]+)", r"took (\S+)", r"([\d.]+)"])
@pytest.mark.parametrize(
    ("printed", "seconds"),
    [("850.00us", 0.00085), ("1.20ms", 0.0012), ("3 µs", 3e-6), ("1m2.5s", 62.5), ("2 steps", 2),
     ("1:02.5", 62.5), ("01:00:03", 3603), ("1.5 seconds", 1.5)],
)  # fmt: skip
def test_times_have_units(pattern, printed, seconds):
    assert read({"elapsed": pattern}, f"took {printed}\n")["elapsed"] == seconds


@pytest.mark.parametrize(
    ("pattern", "printed"),
    [(r".*score: (\d+)", "x" * 300_000), (r"(x+x+)+y", "x" * 60)],
    ids=range(2),
)
def test_a_slow_pattern_is_stopped_and_named(monkeypatch, pattern, printed):
    monkeypatch.setattr(limits, "MATCH_SECONDS", 0.05)
    found = read({"score": pattern}, printed)
    assert not found["found"] and pattern in found["complaint"]


def test_json_files(tmp_path):
    path = tmp_path / "r.json"
    path.write_text('{"results": [{"elapsed": 1, "correct": false}]}')
    found = read(f"json:{path}")
    assert not found["found"] and "results.0.elapsed, results.0.correct" in found["complaint"]
    for key in ("results.0.elapsed", ".results[-1].elapsed"):
        found = read({"kind": "json", "path": str(path), "elapsed": key})
        assert (found["elapsed"], found["correct"]) == (1, False)
    assert "no 'a.b'" in read({"kind": "json", "path": str(path), "score": "a.b"})["complaint"]
    path.write_text('{"score": 1,}')
    assert "line 1 column" in read(f"json:{path}")["complaint"]
