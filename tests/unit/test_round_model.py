"""Which parameters mattered, where the search chose the rows."""

import random

import numpy as np
import pytest

from importance import one_seed
from simulation import Result, play
from snakesweep.analysis.api import Analysis, analyse
from snakesweep.analysis.edges import edge_caveat
from snakesweep.report.charts import chart_data
from snakesweep.report.findings import findings
from snakesweep.stats.regression import Regression
from support import write_round

BOTH = {"baseline", "winner"}
FLOATS = {name: {"float": [0, 1], "default": 0.5} for name in "abcdef"}


def searched(program, runs=90, space=FLOATS, **more):
    settings = {"space": space, "search": "adaptive", "objective": "min-elapsed", "margin": 0}
    played = play({**settings, "deadline": runs, "timeout": 100, **more}, program)
    return Analysis(played.study.result.data)


def said(analysis):
    return " ".join(finding.text for finding in findings(analysis))


def test_errors_on_left_out_rows_are_those_of_fitting_without_each():
    rng = np.random.default_rng(0)
    x, y, weights = rng.normal(size=(15, 3)), rng.normal(size=15), rng.uniform(0.5, 1.5, 15)
    y += 3 * x[:, 2]

    def errors(columns):
        design = np.c_[np.ones(15), columns] * weights[:, None] ** 0.5
        target = y * weights**0.5
        rest = [np.arange(15) != row for row in range(15)]
        fits = [np.linalg.lstsq(design[rows], target[rows])[0] for rows in rest]
        return np.sum((target - np.sum(design * fits, axis=1)) ** 2)

    small = Regression({"a": x[:, :2]}, y, weights)
    large = Regression({"a": x[:, :2], "b": x[:, 2:]}, y, weights)
    assert 15 * large.error == pytest.approx(errors(x))
    assert small.gain_from_adding(x[:, 2:]).size == pytest.approx(errors(x[:, :2]) - errors(x))
    assert large.gain_from_keeping(["b"]) == pytest.approx(small.gain_from_adding(x[:, 2:]))


def test_effects_have_their_true_size_and_idle_parameters_no_share():
    rng = random.Random(0)

    def program(trial):
        a, b = trial.params["a"], trial.params["b"]
        return Result((1 + (a - 0.2) ** 2) * (1.3 - 0.3 * b) * rng.lognormvariate(0, 0.01))

    analysis = searched(program)
    shares = analysis.importance
    assert set(shares.index[shares.verdict == "matters"]) == {"a", "b"}
    assert shares.importance.drop(["a", "b"]).sum() == 0
    assert 0.9 < shares.importance.sum() + analysis.interactions.interaction.sum() <= 1
    effect = analysis.effects.query("param == 'a'")
    truth = (1 + (effect.value - 0.2) ** 2) / 1.09 - 1
    assert np.allclose(effect.change, truth, atol=0.05) and (effect.low <= effect.high).all()
    assert "that it did not see" in said(analysis)
    assert [set(one["marks"]) for one in chart_data(analysis)["effects"]] == [BOTH, BOTH]
    assert edge_caveat(analysis.data, analysis.claims.winner.id) is None  # 1 ends a share


def test_with_nothing_to_predict_nothing_is_ranked():
    rng = random.Random(1)
    analysis = searched(lambda trial: Result(rng.lognormvariate(0, 0.05)), runs=70)
    assert "matters" not in set(analysis.importance.verdict)
    assert not analysis.importance.importance.any() and "predicts nothing" in said(analysis)


@pytest.mark.parametrize(("status", "words"), [("failed", "runs fail"), ("incorrect", "answers")])
def test_the_cause_of_a_fault_is_named_with_its_values(tmp_path, status, words):
    rng = random.Random(2)
    points = [(rng.random(), rng.random(), rng.random()) for _ in range(120)]
    # `follower` goes with `gap`, as a search would have it.
    rows = [
        (
            f"--gap {gap:.4f} --follower {gap + blur:.4f} --idle {idle:.4f}",
            status if gap > 0.7 else 5,
        )
        for gap, blur, idle in points
    ]
    analysis = analyse(write_round(tmp_path / "r", rows))
    faults = {m["param"]: m["faults"] for m in analysis.json["marginals"] if m["faults"]}
    assert set(faults) == {"gap"} and f"gap makes {words}" in said(analysis)
    ((low, high),) = faults["gap"][0]["ranges"]
    assert 0.7 < low < 0.75 < 0.95 < high and faults["gap"][0]["others_hit"] <= 2


def test_capped_runs_count_as_slow():
    rng = random.Random(3)

    def program(trial):
        return Result((30 if trial.params["mode"] == "slow" else 1) * rng.lognormvariate(0, 0.02))

    space = {"mode": ["quick", "slow", "other"], "n": list(range(12))}
    analysis = searched(
        program, 500, space, search="grid", race=True, baseline={"mode": "quick", "n": 0}
    )
    assert analysis.json["rows_capped"] == 12
    assert analysis.effects.set_index("value").change["slow"] > 0.9


def test_the_end_of_a_range_is_named_unless_nothing_lies_beyond(tmp_path):
    rows = [(f"--n {n} --share {s}", n + s) for n in (2, 4, 8) for s in (0, 0.5, 1)]
    data = analyse(write_round(tmp_path / "r", rows), "max-score").data
    caveat = edge_caveat(data, data.best().id)
    assert "n (8, the top)" in caveat and "share" not in caveat


@pytest.mark.slow
@pytest.mark.parametrize(("case", "active"), [("five-of-20", 5), ("instances", 4), ("wrong", 3)])
def test_searches_of_drawn_programs(case, active):
    found = [one_seed(case, seed, False) for seed in range(6)]
    assert sum(one["false"] for one in found) <= 3
    assert sum(one["found"] for one in found) >= 0.7 * active * len(found)


@pytest.mark.parametrize("count", range(4, 9))
def test_an_uneven_effect_of_a_few_numbers_is_found_without_noise(count):
    steps = np.random.default_rng(count).uniform(1, 2, count)
    space = {"preset": list(range(count)), "idle": list(range(5))}
    settings = {"space": space, "search": "random", "samples": 5 * count - 2}
    played = play(settings, lambda trial: Result(1, steps[trial.params["preset"]]))
    verdicts = Analysis(played.study.result.data).importance["verdict"]
    assert verdicts["preset"] == "matters" and verdicts["idle"] != "matters"
