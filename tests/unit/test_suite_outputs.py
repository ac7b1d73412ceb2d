"""Each tool's output, written in its style, gives the right time for each benchmark."""

import json

import pytest

from snakesweep.errors import SweepError
from snakesweep.run.measure import reading_for
from snakesweep.settings.goal import read_goal
from snakesweep.settings.measure_reader import parse_measure


def read(measure, text):
    reading = reading_for(parse_measure(measure))
    reading.reader("stdout")(text)
    return reading.result()


def times(measure, text):
    return pytest.approx(read(measure, text)["benchmarks"])


def test_google_benchmarks_aggregates_stand_in_only_for_rows_that_are_not_printed():
    text = (
        "Benchmark            Time      CPU   Iterations\n"
        "BM_all            10.0 ns  9.00 ns      100\n"
        "BM_all            30.0 ns  9.00 ns      100\n"
        "BM_all            11.0 ns  9.00 ns      100\n"
        "BM_all_mean       17.0 ns  9.00 ns        3\n"
        "BM_all_median     11.0 ns  9.00 ns        3\n"
        "BM_all_stddev    0.000 ns  0.00 ns        3\n"
        "BM_all_cv         66.0 %   0.00 %         3\n"
        "BM_few<a, b>_mean    5.00 ms  5.00 ms     3\n"
        "BM_few<a, b>_median  4.00 ms  5.00 ms     3\n"
        "BM_few<a, b>_stddev  1.00 ms  5.00 ms     3\n"
        "BM_rolling_mean   2.50 us  2.50 us     1000 items_per_second=4M/s\n"
        "BM_all_BigO       0.52 N   0.49 N\n"
        "BM_gpu            SKIPPED: 'no device'\n"
    )
    expected = {"BM_all": 11e-9, "BM_few<a, b>": 4e-3, "BM_rolling_mean": 2.5e-6, "BM_gpu": None}
    assert expected == times("google-benchmark", text)


def test_a_time_with_too_few_digits_is_refused_as_it_would_hide_a_slowdown():
    found = read("google-benchmark", "BM_a   0.001 ms   0.001 ms   20173\n")
    assert not found["found"] and "write JSON" in str(found["unread"])


def test_json_is_found_after_what_the_program_logs():
    entry = {"name": "BM_a", "real_time": 3.0, "time_unit": "us"}
    text = '{"level": "info"}\n[boot] ok\n' + json.dumps({"benchmarks": [entry]}, indent=2)
    assert times("google-benchmark", text) == {"BM_a": 3e-6}


def test_go_names_hold_across_gomaxprocs_and_packages():
    text = (
        "pkg: example.org/a\n"
        "BenchmarkParse-8   \t100\t  120.0 ns/op\t 16 B/op\n"
        "BenchmarkParse-8   \t100\t  900.0 ns/op\t 16 B/op\n"
        "BenchmarkParse-8   \t100\t  100.0 ns/op\t 16 B/op\n"
        "BenchmarkLoud/n-64-8 \thello\n     500\t 2000 ns/op\t 55.1 MB/s\n"
        "--- SKIP: BenchmarkDisk\n"
        "pkg: example.org/b\n"
        "BenchmarkParse-8   \t100\t  7.5 ns/op\n"
    )
    assert times("go", text) == {
        "example.org/a.BenchmarkParse": 120e-9,
        "example.org/b.BenchmarkParse": 7.5e-9,
        "BenchmarkLoud/n-64": 2e-6,
        "BenchmarkDisk": None,
    }
    by_cpu = "BenchmarkA \t10\t 40.0 ns/op\nBenchmarkA-2 \t10\t 21.0 ns/op\n"
    assert times("go", by_cpu) == {"BenchmarkA": 40e-9, "BenchmarkA-2": 21e-9}


def test_criterion_reads_times_and_no_changes_or_throughputs():
    text = (
        "fib 20                  time:   [990.00 ns 1.0100 µs 1.0300 µs]\n"
        "                        change: [-1.5000% +0.2000% +2.0000%] (p = 0.80 > 0.05)\n"
        "a/name/that/is/too/long/for/its/line\n"
        "                        time:   [2.0000 ms 2.5000 ms 3.0000 ms]\n"
        "                        thrpt:  [333.00 MiB/s 400.00 MiB/s 500.00 MiB/s]\n"
        "                 change:\n"
        "                        time:   [-3.0000% -2.0000% -1.0000%] (p = 0.00 < 0.05)\n"
    )
    expected = {"fib 20": 1.01e-6, "a/name/that/is/too/long/for/its/line": 2.5e-3}
    assert expected == times("criterion", text)
    message = {"reason": "benchmark-complete", "id": "n", "typical": {"estimate": 40, "unit": "ns"}}
    lines = json.dumps(message) + "\n" + json.dumps({"reason": "group-complete"})
    assert times("criterion", lines) == {"n": 40e-9}
    assert times("criterion", "test n ... bench:  1,250 ns/iter (+/- 3)\n") == {"n": 1.25e-6}


def test_a_throughput_of_jmh_counts_as_the_time_of_one_operation():
    text = (
        "Iteration   1: 4.854 us/op\n\n"
        "Benchmark              (kind)  (size)   Mode  Cnt     Score     Error   Units\n"
        "Maps.get                  a b      10  thrpt    5  2000.000 ±  12.000  ops/ms\n"
        "Maps.get:gc.alloc.rate    a b      10  thrpt    5    99.000 ±   1.000  MB/sec\n"
        "Maps.get                  a b      10   avgt    5     0,600 ?   0,010   us/op\n"
        "Maps.load                 N/A     N/A     ss        250.000             ms/op\n"
    )
    assert times("jmh", text) == {
        "Maps.get kind=a b size=10 (thrpt)": 0.5e-6,
        "Maps.get kind=a b size=10 (avgt)": 0.6e-6,
        "Maps.load": 0.25,
    }
    metric = {"score": 4.0, "scoreUnit": "ops/us"}
    entry = {"benchmark": "p.A.b", "mode": "thrpt", "params": {"n": "1"}, "primaryMetric": metric}
    assert times("jmh", json.dumps([entry], indent=4)) == {"p.A.b n=1": 0.25e-6}
    rounded = text.replace("250.000", " ≈ 10⁻⁴")
    assert "too few digits" in str(read("jmh", rounded)["unread"])


def test_a_pattern_reads_units_and_skips():
    measure = {"kind": "suite", "pattern": r"^(?P<name>\w+): (?P<elapsed>\S+)", "unit": "us"}
    text = "a: 900 ms\nb: 1.5s\nc: 7\nd: skipped\ne: 0\n"
    assert times(measure, text) == {"a": 0.9, "b": 1.5, "c": 7e-6, "d": None, "e": None}
    assert "cannot read a=1,5" in str(read(measure, "a: 1,5\n")["unread"])
    rates = {"kind": "suite", "pattern": r"^(?P<name>\w+) (?P<score>\S+)"}
    assert times(rates, "a 2 GB/s\nb 900 MB/s\nc 0\n") == {"a": 2e9, "b": 9e8, "c": 0}


@pytest.mark.parametrize(
    ("given", "remedy"),
    [
        ({"measure": {"kind": "suite", "pattern": r"(\w+) (\S+)"}}, "the group name"),
        ({"measure": {"kind": "go", "pattern": "x"}}, "takes no 'pattern'"),
        ({"measure": "google_benchmarks"}, "google-benchmark"),
        ({"measure": "jmh", "objective": "min-score"}, "min-elapsed"),
    ],
)
def test_a_suite_that_cannot_be_judged_is_refused(given, remedy):
    with pytest.raises(SweepError, match=remedy):
        read_goal(given)
