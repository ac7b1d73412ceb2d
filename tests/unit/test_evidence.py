"""One rule of evidence: the test itself, and small samples of benchmarks/traps.py."""

import itertools
import math
import random
from collections import Counter

import pytest

import honesty
import traps
from simulation import Result, play
from snakesweep import Study
from snakesweep.analysis.answer import summarise
from snakesweep.analysis.claims import Claims
from snakesweep.model.objective import OBJECTIVES
from snakesweep.report.verdict import winner_lines
from snakesweep.stats.claims.intervals import figure_interval
from snakesweep.stats.sequential import ALPHA, critical_value, difference

TIME, SCORE = OBJECTIVES["min-elapsed"], OBJECTIVES["max-score"]._replace(fold="mean")


def sample(trap, seeds):
    return honesty.averages([traps.TRAPS[trap](seed) for seed in range(seeds)])


def said(played):
    data = played.study.result.data
    return "\n".join(winner_lines(summarise(Claims(data)), data.objective))


@pytest.mark.parametrize(
    ("objective", "draw"),
    [
        (TIME, lambda rng: rng.lognormvariate(0, 0.1)),
        (SCORE, lambda rng: rng.paretovariate(1.2)),
        (SCORE, lambda rng: float(rng.random() < 0.5)),
    ],
)
def test_an_interval_seldom_misses_however_often_it_is_looked_at(objective, draw):
    rng, misses = random.Random(0), 0
    for _ in range(60):
        pairs = [(draw(rng), draw(rng)) for _ in range(40)]
        looks = (difference([pairs[:n]], objective, ALPHA, 1) for n in (4, 5, 6, 8, 12, 20, 40))
        misses += any(found and not found.low <= 0 <= found.high for found in looks)
    assert misses <= 5


def test_two_blocks_show_nothing_and_three_can():
    assert math.isinf(critical_value(1, ALPHA)) and critical_value(2, ALPHA) < 20


@pytest.mark.parametrize(
    "trap",
    [
        *("rare-failure", "rare-wrong-answer", "rare-slow-run", "steady-beside-erratic"),
        *("often-slower", "same-worst-case"),
        *("bad-on-two-instances", "overfitted", "carry-over", "one-heavy-instance", "time-outs"),
    ],
)
def test_a_trap_draws_no_false_switch(trap):
    assert sample(trap, 2)["false switch"] == 0


@pytest.mark.parametrize("trap", ["short-grid", "no-deadline", "held-out-gain", "unlucky-row"])
def test_a_plain_gain_ends_in_switch(trap):
    assert sample(trap, 4)["switch"] == 1


def test_a_gate_passes_only_on_evidence():
    for trap in ("gate-loss-10", "gate-plain-loss-10", "gate-plain-loss-50", "gate-plain-spikes"):
        assert sample(trap, 10)["passes"] == 0
    equal = sample("gate-equal", 10)
    assert equal["passes"] >= 0.9 and equal["median runs"] <= 80
    assert sample("gate-loss-20", 10)["fails"] == 1
    assert sample("gate-far-slower-runs", 10)["fails"] >= 0.8
    assert sample("gate-mildly-slower-runs", 10)["passes"] <= 0.1


@pytest.mark.slow
def test_resuming_a_noisy_limit_and_worths():
    assert sample("resumed", 4)["false switch"] == 0
    limit = sample("noisy-limit", 6)
    assert limit["misses the limit"] == 0 and limit["switch"] >= 0.5 and limit["speed"] > 0.8
    worths = sample("worths", 10)
    assert worths["measured"] > 0.9 and worths["held"] > 0.9


def test_each_config_follows_each_equally_often():
    settings = traps.grid(2, 0, deadline=200, **traps.TIME)
    trials = play(settings, lambda trial: Result(1 - 0.3 * trial.params["c"])).trials
    order = [trial.id for trial in trials if trial.stage == "confirm"]
    follows = Counter(itertools.pairwise(order))
    assert len(follows) == 4 and max(follows.values()) - min(follows.values()) <= 1


@pytest.mark.parametrize(("tolerance", "advice"), [(None, "switch"), ("1%", "keep-baseline")])
def test_a_small_gain_in_a_score_matters_unless_the_tolerance_says_otherwise(tolerance, advice):
    settings = traps.grid(2, 0, deadline=300, **({"tolerance": tolerance} if tolerance else {}))
    played = play(settings, lambda trial: Result(1, (0.990, 0.998)[trial.params["c"]]))
    assert played.study.winner["advice"] == advice
    assert "rule out a failure in 1 run of 20" in said(played) or tolerance


def test_a_leader_that_loses_on_unseen_instances_is_not_the_winner():
    def program(trial):
        return Result(1.0 if not trial.params["c"] else 1.5 if trial.instance >= 10 else 0.5)

    settings = traps.grid(2, 0, instances=range(10), test_instances=range(10, 16), **traps.TIME)
    played = play(settings, program)
    assert played.study.winner["params"] == {"c": 0}
    assert "Keep the baseline: on unseen instances, id 001 is shown to be worse" in said(played)


def test_a_grid_that_is_cut_off_says_how_many_were_never_measured():
    played = play(traps.grid(40, 0, deadline=25), lambda t: Result(1, -t.params["c"]))
    missing = 40 - len(played.study.leaderboard)
    assert missing > 10 and f"but {missing} of 40 configs were never measured" in said(played)


def test_a_running_sweep_is_still_searching():
    study = Study(traps.grid(5, 0))
    for _ in range(2):
        trial = study.ask()
        study.tell(trial, -trial.params["c"])
    data = study.result.data
    lines = winner_lines(summarise(Claims(data)), data.objective)
    assert lines[0] == "Undecided: still searching; id 000 leads so far."


def test_a_deadline_that_cuts_every_run_short_is_named():
    played = play(traps.grid(2, 0, deadline=5), lambda trial: Result(60, 1))
    assert said(played) == "No run had time to finish. Raise 'deadline'."


def test_a_search_that_repeats_exactly_leaves_only_what_the_winner_needs():
    settings = {"space": {"x": {"int": [0, 5000]}}, "baseline": {"x": 0}, "search": "adaptive"}
    settings |= {"deadline": 500, "margin": 0, "seed": 0}
    played = play(settings, lambda trial: Result(1, 9000.5 - abs(trial.params["x"] - 3000)))
    winner = played.study.winner
    assert winner["advice"] == "switch" and winner["fresh_runs"] >= 60
    assert len(played.study.leaderboard) > 420


def test_one_slow_run_does_not_knock_out_the_best_finalist():
    found = [honesty.true_gain("outliers time", seed, 1) for seed in (0, 20, 31, 46)]
    assert all(one["better"] for one in found)


def test_a_median_keeps_its_interval_when_a_third_of_the_runs_are_slow():
    rng = random.Random(0)
    values = [("", rng.gauss(1, 0.05) * (1.5 if n % 3 == 0 else 1)) for n in range(60)]
    found = figure_interval(values, TIME, ALPHA, 1)
    assert found.low < 1 < found.value < found.high
