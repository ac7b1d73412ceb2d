"""Suites of benchmarks, through real runs: the figure, the gate and what they print."""

import json
import os
import signal
import subprocess
import sys

import pytest
from markdown_it import MarkdownIt

import suites
from support import wait_for

#: It prints a line for each NAME=TIME among its arguments, with 2% noise.
SUITE = """\
import random, sys
for name, _, time in (word.rpartition("=") for word in sys.argv[1:]):
    print(name, ":", f"{float(time) * random.gauss(1, 0.02)} ms" if time[0].isdigit() else time)
"""
PATTERN = r"^(?P<name>.+) : (?P<elapsed>\S+)"


@pytest.fixture
def suite(project):
    command, measure = [sys.executable, "-IS", "suite.py"], {"kind": "suite", "pattern": PATTERN}
    return project.write("suite.py", SUITE).set(command=command, measure=measure, env=None)


def compared(project, *words, status=0):
    said = project.cli("compare", *words, "--json", status=status)
    found, _ = json.JSONDecoder().raw_decode(said)  # an error may follow
    return {one["name"]: one for one in found["benchmarks"]}


@pytest.mark.slow
def test_one_slow_benchmark_fails_the_gate_by_name_though_the_whole_is_better(suite):
    suite.table("a=10 b=10 c=10", "a=3 b=17 c=10", rep=3).sweep(tolerance="5%")
    assert float(suite.rows()["001"]["elapsed"]) == pytest.approx(0.008, rel=0.05)
    found = compared(suite, "000", "001", "--fail-if-worse", status=1)
    assert [(name, one["verdict"]) for name, one in found.items()][::2] == [
        ("b", "worse"),
        ("a", "better"),
    ]
    assert found["b"]["low"] <= found["b"]["gain"] == pytest.approx(-0.7, abs=0.1)
    text = suite.cli("compare", "000", "001", "--fail-if-worse", "5%", status=1)
    assert text.startswith("B is worse than A in 1 benchmark.") and "gate at 5% fails" in text
    assert "worse than id 000 in b" in suite.cli("summary")
    assert 'id="benchmarks"' in suite.text("report.html")


def test_a_new_benchmark_is_listed_and_moves_no_figure(suite):
    suite.table("a=10 b=skipped", "a=10 b=skipped tiny=0.001").sweep(cores=2, tolerance="10%")
    assert float(suite.rows()["001"]["elapsed"]) == pytest.approx(0.01, rel=0.1)
    found = compared(suite, "000", "001", "--fail-if-worse", "10%")
    assert found.keys() == {"a", "tiny"} and found["tiny"]["verdict"] == "new"


@pytest.mark.parametrize("lost", ["", "slow=skipped", "slow=0"])
def test_a_benchmark_that_is_lost_fails_the_gate_and_wins_nothing(suite, lost):
    suite.table("a=1 slow=100", f"a=1 {lost}", rep=2).sweep(cores=2, tolerance="5%")
    assert suite.notes() == {"000": "ok", "001": "no-measurement"}
    assert suite.incumbent()["id"] == "000" and "benchmark slow" in suite.text("errors.log")
    assert compared(suite, "000", "001", "--fail-if-worse", status=1)["slow"]["verdict"] == "gone"


def test_a_crash_fails_the_gate_despite_a_penalty_and_a_crashed_baseline_passes_nothing(suite):
    suite.write("crash.sh", 'echo "a : 10 ms"; [ "$1" != "$2" ]')
    suite.table("9", "2", rep=6).sweep(command="sh crash.sh {rep}", penalty="10x")
    assert (
        compared(suite, "000", "001", "--fail-if-worse", "5%", status=1)["a"]["verdict"] == "gone"
    )
    suite.table("0", "9", rep=2).sweep(command="sh crash.sh 0", penalty=None)
    assert "no benchmark was compared" in suite.cli(
        "compare", "000", "001", "--fail-if-worse", status=2
    )


def test_a_gain_on_one_instance_hides_no_loss_on_another(suite):
    suite.write("two.sh", 'echo "a : $(($1 == $2 ? 15 : 10)).$3 ms"')
    suite.table("1", "2", rep=5).sweep(
        command="sh two.sh {args} {instance} {rep}", instances=[1, 2]
    )
    assert (
        compared(suite, "000", "001", "--fail-if-worse", status=1)["a on 2"]["verdict"] == "worse"
    )


@pytest.mark.slow
def test_a_gate_passes_no_instance_that_the_two_have_not_run_side_by_side(suite):
    suite.write("two.sh", 'echo "a : $(($1 == 1 ? 20 : $2 == 1 ? 60 : 10)).$3 ms"')
    suite.sweep(
        command="sh two.sh {v} {instance} {rep}",
        **{"space": {"v": [1, 2]}, "baseline": {"v": 1}, "instances": [1, 2]},
        **{"per_instance": True, "confirm": 10},
    )
    found = compared(suite, "v=1", "v=2", "--fail-if-worse", "5%", status=2)
    assert [one["verdict"] for one in found.values()] == ["better", "unclear"]


def test_without_a_baseline_the_first_config_gains_nothing_by_a_skip_either(suite):
    suite.table("a=1 slow=skipped", "a=5 slow=100", "a=2 slow=100").sweep(order="table")
    assert suite.incumbent()["id"] == suite.json("winner.json")["id"] == "002"


def test_two_rounds_compare_on_the_benchmarks_that_they_share(suite):
    suite.table("a=10 b=10", rep=8).sweep()
    suite.table("a=10 b=30 tiny=0.001", rep=8).sweep()
    found = json.loads(suite.cli("compare", "round-001", "round-002", "--json"))
    assert found["gain"] == pytest.approx(1 - 3**0.5, abs=0.1)
    verdicts = {one["name"]: one["verdict"] for one in found["benchmarks"]}
    assert verdicts == {"b": "worse", "a": "unclear", "tiny": "new"}


def test_a_new_aggregate_measures_nothing_again(suite):
    suite.table("a=1 b=100", "a=20 b=20").sweep()
    assert suite.incumbent()["id"] == "000"
    before = suite.snapshots()
    suite.sweep(aggregate="mean")
    assert suite.json("winner.json")["id"] == "001" and suite.snapshots() == before


def test_higher_scores_are_better(suite):
    measure = {"kind": "suite", "pattern": PATTERN.replace("elapsed", "score")}
    suite.table("a=10 b=10", "a=10 b=6", rep=3).sweep(measure=measure, tolerance="5%")
    assert compared(suite, "000", "001", "--fail-if-worse", status=1)["b"]["verdict"] == "worse"


def test_names_stay_text_in_markdown_and_on_the_page(suite):
    names = ["a|b", "<script>x</script>", "`*c*`", "[l](http://x)", "@all", "e\\|f", "BM_a_b"]
    rows = (" ".join(f"'{name}={time}'" for name in names) for time in (1, 3))
    suite.table(*rows, rep=8).sweep()
    text = suite.cli("compare", "000", "001", "--format", "markdown")
    tokens = MarkdownIt().enable("table").parse(text)
    starts = [place for place, token in enumerate(tokens) if token.type == "tr_open"][1:]
    cells = [tokens[place + 2].children for place in starts]
    assert sorted(
        "".join(t.content for t in c if t.type != "html_inline") for c in cells
    ) == sorted(names)
    assert {t.content for c in cells for t in c if t.type == "html_inline"} == {"<code>", "</code>"}
    assert "<script>x" not in suite.text("report.html")


def commit(project, name, text, tag):
    project.write(name, text)
    for words in (["add", name], ["commit", "-qm", tag], ["tag", tag]):
        identity = ["-c", "user.name=t", "-c", "user.email=t@example.org"]
        subprocess.run(["git", *identity, *words], cwd=project.path, check=True)


GOOGLE = """\
#include <benchmark/benchmark.h>
static void spin(benchmark::State& state, int count) {
  for (auto _ : state) for (int i = 0; i < count; i++) benchmark::DoNotOptimize(i);
}
static void BM_steady(benchmark::State& state) { spin(state, 2000); }
static void BM_changed(benchmark::State& state) { spin(state, COUNT); }
static void BM_broken(benchmark::State& state) { state.SkipWithError("no device"); }
BENCHMARK(BM_steady)->Unit(benchmark::kMicrosecond);
BENCHMARK(BM_changed)->Repetitions(3);
BENCHMARK(BM_broken);
BENCHMARK_MAIN();
"""
PYTEST = """\
import pytest
def test_steady(benchmark): benchmark.pedantic(sum, [range(2000)], rounds=50)
@pytest.mark.parametrize("label", ["a b"])
def test_changed(benchmark, label): benchmark.pedantic(sum, [range(COUNT)], rounds=50)
@pytest.mark.skip
def test_broken(benchmark): pass
"""
GO = """\
package p
import "testing"
var sink int
func spin(b *testing.B, count int) {
    for n := 0; n < b.N; n++ { for i := 0; i < count; i++ { sink += i } }
}
func BenchmarkSteady(b *testing.B) { spin(b, 2000) }
func BenchmarkChanged(b *testing.B) { spin(b, COUNT) }
func BenchmarkBroken(b *testing.B) { b.Skip() }
"""
RUN_PYTEST = f"{sys.executable} -m pytest -p no:cacheprovider {{build_dir}}/test_it.py"
BUILD_GOOGLE = "g++ -O1 {build_dir}/b.cc -lbenchmark -lpthread -o {build_dir}/b"
RUN_GOOGLE = "{build_dir}/b --benchmark_min_time=0.005"
RUN_GO = "go test {build_dir}/p_test.go -bench . -benchtime 2000x -count 2"
#: The measure, the file, its text, the build, the command, and the benchmark that is slowed.
TOOLS = [
    ("google-benchmark", "b.cc", GOOGLE, BUILD_GOOGLE, RUN_GOOGLE, "BM_changed/repeats:3"),
    (
        "google-benchmark:{run_dir}/out.json",
        *("b.cc", GOOGLE, BUILD_GOOGLE, RUN_GOOGLE + " --benchmark_out={run_dir}/out.json"),
        "BM_changed/repeats:3",
    ),
    ("pytest-benchmark", "test_it.py", PYTEST, None, RUN_PYTEST, "test_changed[a b]"),
    (
        "pytest-benchmark:{run_dir}/out.json",
        *("test_it.py", PYTEST, None, RUN_PYTEST + " --benchmark-json={run_dir}/out.json"),
        "test_changed[a b]",
    ),
    ("go", "p_test.go", GO, None, RUN_GO, "BenchmarkChanged"),
    ("go", "p_test.go", GO, None, RUN_GO + " -json", "BenchmarkChanged"),
]


def repository(project, measure, name, text, build, command):
    subprocess.run(["git", "init", "-q"], cwd=project.path, check=True)
    commit(project, name, text.replace("COUNT", "2000"), "base")
    commit(project, name, text.replace("COUNT", "40000"), "slowed")
    project.write("pytest.ini", "")
    # In a worker of xdist, pytest-benchmark would not measure.
    env = {"PYTEST_XDIST_WORKER": "", "GOCACHE": str(project.path / "cache")}
    project.set(space={"rev": {"git": ["base", "slowed"]}}, args="", env=env, budget=120)
    return project.set(measure=measure, build=build, command=command, exclusive=True)


@pytest.mark.slow
@pytest.mark.parametrize("tool", TOOLS, ids=[f"{one[0]} {one[4][-5:]}" for one in TOOLS])
def test_a_real_tool_gives_each_benchmarks_time(project, tool):
    repository(project, *tool[:-1]).sweep()
    before, after = (
        project.json(f"runs/{name}_rep001/meta.json")["measure"]["benchmarks"]
        for name in ("000", "001")
    )
    assert sum(time is not None for time in before.values()) == 2
    assert 1e-7 < before[tool[-1]] < 1e-3 and after[tool[-1]] > 3 * before[tool[-1]]


@pytest.mark.slow
def test_a_real_suite_fails_the_gate_by_name_after_a_kill(project):
    sweep = repository(project, *TOOLS[0][:-1]).set(tolerance="50%", rep=4).start()
    wait_for(lambda: len(project.metas()) >= 3, 120)
    os.killpg(sweep.pid, signal.SIGKILL)
    sweep.communicate()
    done = {path: project.text(path) for path in project.metas()}
    project.snakemake()
    assert project.round_name == "round-001"
    assert done == {path: project.text(path) for path in done}
    text = project.cli("compare", "rev=base", "rev=slowed", "--fail-if-worse", status=1)
    assert any(line.split()[0] == "BM_changed/repeats:3" for line in text.splitlines())


def test_simulated_gates_pass_equal_suites_and_name_a_small_loss():
    equal, slower = (
        [suites.gate(suites.CASES[case], 30, seed) for seed in range(5)]
        for case in ("equal", "loss-15")
    )
    assert all(one["passes"] and not one["an unchanged one called worse"] for one in equal)
    assert all(one["fails and names it"] for one in slower)
