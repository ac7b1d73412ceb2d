import itertools
import math
import random

import pytest
from scipy import stats

from snakesweep import limits
from snakesweep.analysis.api import Analysis, analyse
from snakesweep.errors import SweepError
from snakesweep.model.arguments import read_parameters
from snakesweep.report.findings import findings
from snakesweep.report.publish import Reports
from snakesweep.stats import distributions
from support import write_round


def analysed(tmp_path, points, value, objective="max-score"):
    rows = [(" ".join(f"--{n} {v}" for n, v in point.items()), value(**point)) for point in points]
    return analyse(write_round(tmp_path / "round-001", rows), objective)


def grid(**axes):
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]


def verdicts(analysis):
    return analysis.importance["verdict"].to_dict()


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["--block 4 --mode=a=b -j 2"], [{"block": "4", "mode": "a=b", "j": "2"}]),
        (["-j4 -O3 -9 KEY=v"], [{"j": "4", "O": "3", "level": "9", "KEY": "v"}]),
        (["-Os -march=native -DN=4"], [{"O": "s", "march": "native", "DN": "4"}]),
        (["--shift -1 --fast", "--shift 2"], [{"shift": "-1", "fast": True}, {"shift": "2"}]),
        (["--fast -9", "-9"], [{"fast": True, "level": "9"}, {"level": "9"}]),
        (["-v in.txt", "in.txt"], [{"v": True, "arg1": "in.txt"}, {"arg1": "in.txt"}]),
        (["-D A=1 -D B=2 --x 'a b' 7"], [{"A": "1", "B": "2", "x": "a b", "arg1": "7"}]),
        (["it's"], [{}]),
        (["--a\xa01 --b\xa0'x\xa0y'"], [{"a": "1", "b": "x\xa0y"}]),
    ],
)
def test_axes_are_read_from_args(lines, expected):
    assert read_parameters(lines) == expected


@pytest.mark.parametrize("objective", ["max-score", "min-elapsed"])
def test_marginals_and_heatmaps_equal_a_plain_recomputation(tmp_path, objective):
    rng = random.Random(0)
    points = grid(a=[2, 10, 128], b=["x", "y"], c=[0.5, 1.5], fixed=[1])
    results = [
        "timeout" if p["a"] == 128 else "incorrect" if rng.random() < 0.2 else rng.randint(1, 99)
        for p in points
    ]
    values = iter(results)
    report = analysed(tmp_path, points, lambda **p: next(values), objective).json
    assert report["rows_excluded"] == sum(isinstance(r, str) for r in results)

    def expected(**where):
        rows = [r for p, r in zip(points, results, strict=True) if where.items() <= p.items()]
        good = sorted((r for r in rows if not isinstance(r, str)), reverse=objective == "max-score")
        figures = [good[0], pytest.approx(sum(good) / len(good)), good[-1]] if good else [None] * 3
        return [len(good), len(rows) - len(good), *figures]

    def found(entry):
        return [entry[name] for name in ("count", "excluded", "best", "mean", "worst")]

    by_name = {marginal["param"]: marginal["points"] for marginal in report["marginals"]}
    assert set(by_name) == {"a", "b", "c"} and [p["value"] for p in by_name["a"]] == [2, 10, 128]
    for name, entries in by_name.items():
        assert all(found(entry) == expected(**{name: entry["value"]}) for entry in entries)
    assert len(report["heatmaps"]) == 3 and not report["heatmaps_truncated"]
    for heatmap in report["heatmaps"]:
        for cell in heatmap["cells"]:
            where = {heatmap["param_a"]: cell["value_a"], heatmap["param_b"]: cell["value_b"]}
            assert found(cell) == expected(**where)


def test_shares_are_exact_on_a_grid_and_modelled_off_it(tmp_path):
    points = grid(a=[-1, 1], b=[-1, 1], c=[1, 2, 3])
    whole = analysed(tmp_path, points, lambda a, b, c: 3 * a + b + 2 * a * b)
    assert whole.importance["importance"].to_dict() == pytest.approx(
        {"a": 9 / 14, "b": 1 / 14, "c": 0}
    )
    assert list(whole.interactions.iloc[0]) == ["a", "b", pytest.approx(4 / 14)]
    assert whole.heatmap("a", "b", "best").loc[1, -1] == 0

    part = analysed(tmp_path, points[1:], lambda a, b, c: 3 * a + b + 2 * a * b)
    assert part.importance["importance"]["a"] == pytest.approx(9 / 14, abs=1e-3)


@pytest.mark.parametrize("objective", ["max-score", "min-elapsed"])
@pytest.mark.parametrize("design", ["grid", "sample"])
@pytest.mark.slow
def test_verdicts_over_many_seeds(tmp_path, design, objective):
    inert = []
    for seed in range(25):
        rng = random.Random(seed)
        points = grid(main=range(4), x=[0, 1], y=[0, 1], inert=range(3), other=range(3))
        points = points if design == "grid" else rng.choices(points, k=200)

        def value(main, x, y, rng=rng, **_):
            return 10 + 2 * main + 3 * (x ^ y) + rng.gauss(0, 0.3)

        analysis = analysed(tmp_path, points, value, objective)
        found = verdicts(analysis)
        assert found["main"] == "matters"
        assert set(analysis.interactions.iloc[0][:2]) == {"x", "y"}
        assert design == "sample" or (found["x"], found["y"]) == ("interacts", "interacts")
        inert += [found["inert"], found["other"]]
    assert inert.count("matters") < 0.05 * len(inert)
    assert inert.count("flat") >= 0.9 * len(inert)


def test_a_small_share_that_moves_the_best_or_the_failures_is_not_flat(tmp_path):
    def time(big, trick, risky, n):
        if risky and n < 3:
            return "failed"
        return big * (0.7 if trick and big == 10 else 1) + n / 100

    points = grid(big=[10, 100, 200], trick=[0, 1], risky=[0, 1], n=range(8))
    analysis = analysed(tmp_path, points, time, "min-elapsed")
    assert analysis.importance["importance"]["trick"] < 0.005
    assert verdicts(analysis)["trick"] in ("matters", "interacts")
    assert verdicts(analysis)["risky"] == "matters"


def test_an_axis_tied_to_one_that_matters_gets_no_credit(tmp_path):
    rng = random.Random(1)
    points = [p for p in grid(a=range(6), b=range(6), n=range(4)) if abs(p["a"] - p["b"]) < 2]
    analysis = analysed(tmp_path, points, lambda a, **_: a + rng.gauss(0, 0.1))
    assert verdicts(analysis)["a"] == "matters" != verdicts(analysis)["b"]
    assert any(
        "tied" in finding.text and "a with b" in finding.text for finding in findings(analysis)
    )


def test_a_continuous_axis_is_binned(tmp_path):
    points = [{"t": round(0.01 * n, 2)} for n in range(100)]
    bins = analysed(tmp_path, points, lambda t: t).marginals
    assert list(bins["count"]) == [10] * 10
    assert list(bins.iloc[0][["lo", "hi"]]) == [0, 0.09]


def test_only_the_strongest_pairs_are_kept_and_none_while_running(tmp_path):
    rng = random.Random(2)
    points = [{f"p{n}": rng.randint(0, 1) for n in range(18)} for _ in range(300)]
    analysis = analysed(tmp_path, points, lambda p16, p17, **_: p16 ^ p17)
    report = analysis.json
    assert len(report["heatmaps"]) == limits.HEATMAPS and report["heatmaps_truncated"]
    assert (report["heatmaps"][0]["param_a"], report["heatmaps"][0]["param_b"]) == ("p16", "p17")
    progress = Analysis(analysis.data, with_pairs=False)
    assert progress.json["heatmaps"] == [] and progress.json["heatmaps_truncated"]
    assert verdicts(progress)["p16"] == "interacts"


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        ([("-a 1", None), ("-a 2", None)], "nothing is measured yet"),
        ([("-a 1 -b 1", "failed"), ("-a 2 -b 2", "timeout")], "no config has succeeded"),
        ([("-a 1 -b 1", 5), ("-a 2 -b 2", "failed")], "Only one config succeeded"),
        ([("-a 1 -b 1", 5), ("-a 2 -b 1", 5), ("-a 1 -b 2", 5)], "the same value"),
        ([("-a 1 -c 7", 1), ("-a 2 -c 7", 2)], "Too little evidence to judge a"),
        ([("-c 7", 1), ("-c 7", 2)], "no parameter varies"),
        ([("-a 1", 1), ("-a 2", 2), ("-a 3", "capped")], "flatters slow values"),
        ([("-a 1", 1e300), ("-a 1", 1.7e308), ("-a 1", 1.7e308), ("-a 2", -1e300)], "judge a"),
    ],
)
def test_a_degenerate_round_says_what_cannot_be_estimated(tmp_path, rows, said):
    analysis = analyse(write_round(tmp_path / "r", rows))
    assert said in Reports(analysis.data).analysis(with_pairs=True)["report.html"]
    assert all(marginal["verdict"] == "unknown" for marginal in analysis.json["marginals"])


def test_a_torn_last_row_is_ignored(tmp_path):
    folder = write_round(tmp_path / "r", [("-a 1", 1), ("-a 2", 2), ("-a 3", 3)])
    whole = (folder / "results.csv").read_text()
    for cut in range(2, 38):
        (folder / "results.csv").write_text(whole[:-cut])
        assert list(analyse(folder).data.rows) == ["0", "1"]


def test_results_saved_again_by_a_spreadsheet(tmp_path):
    folder = write_round(tmp_path / "r", [("-a 1", 1.5), ("-a 2", 2.5)])
    (folder / "results.csv").write_text(
        "\ufeffMy results\r\nID;Elapsed;Correct;Score;Exit_Code;Rep_Done;Run_Id;Notes\r\n"
        "0;1,5;1,0;1,5;0,0;1,0;0_rep001;OK\r\n;;;;;;;\r\n1;2,5;1;#VALUE!;0;1;1_rep001;ok\r\n"
    )
    data = analyse(folder).data
    assert [(row.elapsed, row.score, row.correct) for row in data.rows.values()] == [
        (1.5, 1.5, True)
    ]
    assert "1 torn or unreadable" in data.warnings[0]


def test_an_unknown_axis_is_named(tmp_path):
    analysis = analysed(tmp_path, grid(block=[1, 2], alpha=[1, 2]), lambda **p: 1)
    with pytest.raises(SweepError, match="Did you mean 'block'"):
        analysis.heatmap("blok", "alpha")


@pytest.mark.parametrize(("a", "b"), [(1, 3), (3, 20), (12, 500)])
@pytest.mark.parametrize("tail", [0.3, 0.005, 1e-7])
def test_the_distributions_hold_far_into_their_tails(a, b, tail):
    chi2, t = stats.chi2.isf(tail, a), stats.t.isf(tail, b)
    found = [
        distributions.f_tail(stats.f.isf(tail, a, b), a, b),
        distributions.f_tail(chi2 / a, a, math.inf),
        distributions.chi2_tail(chi2, a),
        distributions.t_tail(t, b),
    ]
    assert found == pytest.approx([tail] * 4, rel=1e-5)
    assert distributions.t_quantile(1 - tail, b) == pytest.approx(t)


def test_an_interaction_is_found_at_three_error_degrees_of_freedom(tmp_path):
    # Of 17 rows, the mean takes 1, the axes 12 and the pair 1. Each of the 21 pairs is tested at
    # 0.005 / 21, so the tail has to be right below 3e-4.
    rng = random.Random(0)
    points = [
        {"a": n % 2, "b": n // 2 % 2} | {name: rng.randrange(3) for name in "cdefg"}
        for n in range(17)
    ]
    found = analysed(tmp_path, points, lambda a, b, **_: 10 + 5 * (a ^ b) + rng.gauss(0, 0.001))
    assert {name for name, word in verdicts(found).items() if word == "interacts"} == {"a", "b"}


def test_an_interaction_survives_a_few_failed_rows(tmp_path):
    grid = list(itertools.product(range(4), range(4), range(6), range(3)))
    values = [a + b + 3 * c + 5 * d + 0.9 * (a - 1.5) * (b - 1.5) + 9 for a, b, c, d in grid]
    rows = [
        ("--a {} --b {} --c {} --d {}".format(*p), v) for p, v in zip(grid, values, strict=True)
    ]
    holed = [(args, "failed" if n % 16 == 5 else v) for n, (args, v) in enumerate(rows)]
    whole, rest = (
        analyse(write_round(tmp_path / name, own)).interactions.interaction[0]
        for name, own in (("whole", rows), ("holed", holed))
    )
    assert whole > 0.02 and rest == pytest.approx(whole, rel=0.15)
