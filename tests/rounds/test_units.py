"""Figures and limits in any unit, and figures that cannot be read."""

import json
import sys

import pytest

import snakesweep
from snakesweep import SweepError
from snakesweep.model.limit import Limit
from snakesweep.model.units import factor


def printing(project, texts, **settings):
    """Each config prints one of the texts, in this order."""
    for number, text in enumerate(texts):
        project.write(f"{number:03d}.txt", text + "\n")
    return project.table(*[""] * len(texts)).sweep(command="cat {id}.txt", **settings)


def unreadable(project):
    data = snakesweep.load(project.round).data
    return {run.id: run.detail for run in data.all_runs if run.is_unreadable(data.objective)}


@pytest.mark.parametrize(
    ("unit", "into", "expected"),
    [
        ("Gi/s", "Mi/s", 1024),
        ("Melem/s", "Kelem/s", 1000),
        ("kTasks/s", "Tasks/s", 1000),
        ("Mpps", "pps", 1e6),
        ("J", "mJ", 1000),
        ("MB", "KB", 1024),
        ("MB", "kB", 1000),
        ("Gbits/sec", "MB/s", 125),
        ("GFLOPS", "Mflop/s", 1000),
        ("GHz", "MHz", 1000),
        ("ms/op", "ns/op", 1e6),
        ("Packets", "packets", 1),
        ("Melem/s", "MB/s", None),
        ("kfoo", "", None),
    ],
)
def test_any_prefix_on_any_word(unit, into, expected):
    assert factor(unit, into) == (expected and pytest.approx(expected))


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ("lat <= 15ms", True),
        ("lat <= 7 msec", False),
        ("0 < lat < 0.01s and lat > 7000", True),
        ("bw >= 1.2GiB/s", False),
        ("bw >= 1.2GB/s", True),
        ("bw * lat < 9MiB", True),
        ("maxrss_mb <= 2GiB and worst(maxrss_mb) > 2GB and maxrss_mb == 2000", True),
        ("lat < 2 * p50", True),
        ("rate > 0.9Melem/s", True),
        ("p99_ms < 15ms", True),
    ],
)
def test_a_limit_converts(text, holds):
    limit = Limit(text)
    limit.use_units({"lat": "us", "p50": "ms", "bw": "MiB/s", "rate": "Kelem/s", "p99_ms": ""})
    figures = {"lat": 7200, "p50": 4, "bw": 1200, "rate": 950, "p99_ms": 9}
    assert limit.holds(figures | {"maxrss_mb": 2000, "worst(maxrss_mb)": 2000}) is holds


LATENCY = {"score": r"score = (\S+)", "lat": r"lat = ([\d.]+)"}
LATENCIES = ["score = 1 lat = 850 us", "score = 2 lat = 7.2 ms", "score = 3 lat = 0.02 s"]


@pytest.mark.parametrize("first", range(3))
def test_a_limit_means_the_same_whichever_run_came_first(project, first):
    texts = LATENCIES[first:] + LATENCIES[:first]
    failure = printing(project, texts, measure=LATENCY, require="lat <= 15").failure
    assert "is unclear" in failure and len(project.rows()) == 1
    with pytest.raises(SweepError, match="is unclear"):
        project.sweep()
    assert not project.sweep(require="lat <= 15ms").failure
    assert sorted(project.notes().values()) == ["ok", "ok", "over-limit"]
    assert project.incumbent()["score"] == snakesweep.load(project.round).winner["score"] == 2
    assert project.round_name == "round-001"


def test_a_unit_that_does_not_fit_is_refused_by_name(project):
    failure = printing(project, LATENCIES, measure=LATENCY, require="lat <= 2GiB").failure
    assert "'GiB', which cannot be converted: lat is in 'us'" in failure
    with pytest.raises(SweepError, match="score has no unit"):
        project.sweep(require="score <= 2MB")
    with pytest.raises(SweepError, match="maxrss_mb is in 'MiB'"):
        project.sweep(require="maxrss_mb <= 2s", round="new")
    project.set(sizes={"size": "{run_dir}/stdout.txt"}, round=None)
    assert not project.sweep(require="size < 1kB and maxrss_mb < 2GiB").failure


@pytest.mark.parametrize(
    ("pattern", "smaller", "larger"),
    [
        (r"x (\S+)", "x 980 Mi/s", "x 1.2 Gi/s"),
        (r"x (\S+)", "x 980Kelem/s", "x 1.2Melem/s"),
        (r"x ([\d.]+)", "x 980 kpps", "x 1.2 Mpps"),
        (r"x (\S+)", "x 900 thousand rows/s", "x 1.2 million rows/s"),
        (r"x (\S+)", "x 900 Kilobytes/sec", "x 1.2 Megabytes/sec"),
        (r"x (\d+)", "x 987\u202f654", "x 1\u202f234\u202f567"),
        (r"Time in \w+: (\S+)", "Time in ms: 850", "Time in s: 1.2"),
        (r"avg=([\d.]+)", "lat (usec): min=3, max=4.1k, avg=850", "lat (msec): min=1, avg=1.2"),
        (r"99.00th=\[ *(\d+)", *(f"p ({u}sec):\n | 1th=[ 1],\n | 99.00th=[ {n}]," for u, n in
                                 (("u", 850), ("m", 2)))),
        (r"avgt +([\d.]+)", "b avgt   ≈ 10⁻⁴            s/op", "b avgt 0.002 ±  0.001   s/op"),
        (r"sec: +([\d.]+)", "Transfer/sec: 1010.00MB", "Transfer/sec: 1.00GB"),
        (r"time: \[\S+ \S+ (\S+)", "time: [1 ms 2 ms 9 ms]", "time: [1 ms 3 ms 4 ms]"),
    ],
)  # fmt: skip
def test_the_larger_figure_wins(project, pattern, smaller, larger):
    printing(project, [smaller, larger], measure={"score": pattern})
    assert project.incumbent()["id"] == "001" and set(project.notes().values()) == {"ok"}


def test_times_side_by_side_are_never_added(project):
    texts = ["time: [1.20 ms 1.25 ms 1.31 ms]"]
    printing(project, texts, measure={"elapsed": r"time: \[(.*)\]"}, objective="min-elapsed")
    assert "1.20 ms 1.25 ms 1.31 ms; give" in unreadable(project)["000"]
    project.sweep(measure={"elapsed": r"time: \[(\S+)"})
    assert project.incumbent()["elapsed"] == 0.0012


def test_no_penalty_stands_in_for_what_cannot_be_read(project):
    texts = ["s=1MB n=1", "s=1,5 n=1", "s=2ms n=1", "s=3MB n=1,5", "s=nan n=1", "s=skipped", ""]
    measure = {"score": r"s=(\S+)", "n": r"n=(\S+)"}
    printing(project, texts, measure=measure, require="n < 2", penalty=0)
    for _ in ("from the index", "from the snapshots"):
        assert list(unreadable(project)) == ["001", "002", "003"]
        data = snakesweep.load(project.round).data
        assert [run.value(data.objective) for run in data.all_runs] == [1, *[None] * 3, 0, 0, 0]
        (project.round / "runs.jsonl").unlink()
        project.sweep()
    assert "cannot read n=1,5; give" in project.text("errors.log")


def test_a_time_of_zero_counts_only_if_something_vouches_for_it(project):
    measure = {"elapsed": r"took (\S+)"}
    printing(project, ["took 0.00", "took 1"], measure=measure, objective="min-elapsed")
    assert project.incumbent()["id"] == "001" and "time of 0" in unreadable(project)["000"]
    project.sweep(check="true")
    assert project.json("winner.json")["id"] == "000"


def test_a_penalty_that_beats_a_real_result_is_refused(project):
    project.table("score=5", "exit=1", "score=4")
    assert "win by failing" in project.sweep(objective="min-score", penalty=0).failure
    assert not project.sweep(penalty=9).failure and project.incumbent()["score"] == 4
    assert len(project.launches()) == 3


def test_a_skipped_benchmark_is_no_result(project):
    for number, more in enumerate([{"real_time": 0, "skipped": True}, {"real_time": 9}]):
        project.write(f"{number}.json", json.dumps({"benchmarks": [{"time_unit": "us", **more}]}))
    measure = {"kind": "json", "path": "{run_dir}/r.json", "elapsed": "benchmarks.0.real_time"}
    project.table("0.json {run_dir}/r.json", "1.json {run_dir}/r.json")
    project.sweep(command="cp", measure=measure, objective="min-elapsed")
    assert project.incumbent()["elapsed"] == 9e-6 and not unreadable(project)


def test_a_large_result_file_is_read_and_costs_the_next_run_no_memory(project):
    project.write("0.json", json.dumps({"data": [0.5] * 2_000_000, "score": 2}))
    project.write("1.json", '{"score": 1}')
    grow = "import sys; open(sys.argv[1], 'w').truncate(300 << 20)"
    project.write("grow.py", grow)
    scripts = ["cp 0.json", "cp 1.json", f"{sys.executable} grow.py"]
    project.table(*(f"'{script} {{run_dir}}/r.json'" for script in scripts))
    project.sweep(command="sh -c", measure="json:{run_dir}/r.json")
    assert project.incumbent()["score"] == 2 and "over 256 MiB" in unreadable(project)["002"]
    assert float(project.runs()[1]["maxrss_mb"]) < 40


def test_a_unit_in_the_key_counts_also_for_a_round_that_was_stored_without_it(project):
    measure = {"score": r"score=(\S+)", "lat": r"latency_ms=(\S+)"}
    printing(project, ["score=1 latency_ms=7.2"], measure=measure)
    for path in (*project.round.glob("runs/*/meta.json"), project.round / "round.json"):
        path.write_text(path.read_text().replace('"lat": "ms"', '"lat": ""'))
    texts = ["score=1 latency_ms=7.2", "score=2 latency_ms=9", "score=3 latency_ms=16"]
    assert not printing(project, texts, require="lat <= 15ms").failure
    assert project.round_name == "round-001"
    assert list(project.notes().values()) == ["ok", "ok", "over-limit"]
