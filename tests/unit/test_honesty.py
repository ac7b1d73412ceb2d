"""The claims against a known truth: small samples of benchmarks/honesty.py, and properties."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import honesty
from simulation import Result, simulate
from snakesweep.analysis.winner import Claims
from snakesweep.ledger.files import to_json
from snakesweep.planning.cutoff import Deadline
from snakesweep.planning.planner import Planner
from snakesweep.planning.policy import Policy
from snakesweep.planning.stage import Context
from snakesweep.planning.standings import Standings
from snakesweep.records.confirmation import ConfirmLimit
from snakesweep.records.objective import OBJECTIVES
from snakesweep.statistics.intervals import median_interval
from snakesweep.statistics.paired import location, paired_gain


def sample(case, noise, seeds=40):
    return honesty.averages([honesty.one_seed(case, noise, seed) for seed in range(seeds)])


@pytest.mark.parametrize("noise", ["normal score", "outliers time"])
def test_equal_configs_are_seldom_called_better_and_intervals_hold(noise):
    found = sample("equal-20", noise, seeds=60)
    assert found["better, confirmed"] < 0.1 and found["better, unconfirmed"] < 0.05
    assert found["estimate held"] > 0.88 and found["gain held"] > 0.88
    assert abs(found["estimate bias"]) < 0.15


def test_a_true_lead_is_found():
    assert sample("one-better", "normal score")["it wins"] >= 0.9
    assert sample("gain", "normal time", seeds=20)["better"] >= 0.9


@pytest.mark.parametrize("noise", ["normal score", "outliers time", "drift time"])
def test_two_rounds_of_one_program_are_seldom_called_different(noise):
    assert sample("compare-equal", noise, seeds=100)["different"] < 0.1
    assert sample("compare-gain", noise, seeds=20)["better"] > 0.5


def test_drift_is_told_from_none():
    drifting, steady = (sample(case, "normal time") for case in ("drift", "no-drift"))
    assert drifting["drift named"] >= 0.85 and drifting["matters"] <= 0.05
    assert steady["drift named"] <= 0.1
    assert sample("no-drift-real-effect", "normal time")["matters"] >= 0.8


def test_the_intervals_equal_scipys():
    rng = random.Random(0)
    values = [rng.lognormvariate(0, 1) for _ in range(23)]
    assert median_interval(values) == tuple(stats.quantile_test(values).confidence_interval())
    assert location(values, robust=True).middle == pytest.approx(stats.trim_mean(values, 0.2))
    gain = paired_gain(
        [(10 + v, 10) for v in values], OBJECTIVES["max-score"]._replace(fold="mean")
    )
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert (gain.low, gain.high) == pytest.approx((expected.low / 10, expected.high / 10))


@given(
    objective=st.sampled_from(list(OBJECTIVES.values())),
    fold=st.sampled_from(["mean", "median", "representative"]),
    limit=st.sampled_from(
        [ConfirmLimit(), ConfirmLimit(0.5), *(ConfirmLimit(runs=n) for n in (2, 9))]
    ),
    count=st.integers(1, 9),
    rep=st.integers(1, 4),
    noise=st.sampled_from([0, 0.01, 3]),
    failures=st.sampled_from([0, 0.05, 0.6]),
    elapse=st.sampled_from([None, 12, 90]),
    flags=st.tuples(st.booleans(), st.booleans(), st.integers(1, 3)),
    kill=st.integers(0, 60),
)
def test_any_sweep_ends_within_its_limits_and_resumes_after_a_kill(
    objective, fold, limit, count, rep, noise, failures, elapse, flags, kill
):
    (race, interleaved, room), objective = flags, objective._replace(fold=fold)
    rng, launched = random.Random(kill), []

    def program(config, run, began):
        launched.append(run)
        value = int(config.id) % 3 + rng.gauss(0, noise)
        return Result(
            1 + abs(value) / 9, value, "failed" if rng.random() < failures else "completed"
        )

    policy = Policy(objective, 9, 9, True, race, interleaved, 0, "0", limit, frozenset("0"))
    configs = honesty.numbered(count, rep)
    standings = Standings(policy, configs)
    for stop in (kill, 10_000):
        done, launched[:] = {*standings.later}, []
        planner = Planner(Context(standings, Deadline(elapse, 0), room), configs)
        assert simulate(planner, program, room, stop) < 5_000
        assert not done & set(launched)
        claims = Claims(honesty.round_data(standings))
        to_json(claims.to_json())
    assert elapse or planner.finished
    assert not claims.winner or claims.winner.id not in standings.fresh().barred
    if limit.runs and not elapse:
        record = standings.confirmation
        fresh = [run for run in standings.later if record and run.rep >= record.counted_from]
        assert all(sum(run.config_id == c.id for run in fresh) <= limit.runs for c in configs)


def test_equal_configs_are_seldom_called_better_on_unseen_instances():
    found = sample("instances-equal", "normal score", seeds=12)
    assert found["better on unseen"] < 0.2 and found["gain on unseen held"] > 0.8


@given(
    objective=st.sampled_from(list(OBJECTIVES.values())),
    aggregate=st.sampled_from(["mean", "geomean", "median", "worst"]),
    penalty=st.sampled_from([None, 90.0]),
    shape=st.tuples(st.integers(1, 5), st.integers(1, 9), st.integers(1, 2), st.integers(1, 3)),
    failures=st.sampled_from([0, 0.1, 0.7]),
    floor=st.sampled_from([-1, 0, 1]),
    elapse=st.sampled_from([None, 30, 400]),
    race=st.booleans(),
    kill=st.integers(0, 60),
)
def test_any_sweep_over_instances_ends_and_its_best_has_met_the_most(
    objective, aggregate, penalty, shape, failures, floor, elapse, race, kill
):
    (count, instances, rep, room), rng = shape, random.Random(kill)
    policy = Policy(
        objective._replace(fold="mean", aggregate=aggregate, penalty=penalty),
        *(99, 99, True, race, False, 0, "0", ConfirmLimit(), frozenset("0")),
        instances=tuple(map(str, range(instances))),
        test_instances=("x", "7"),
    )

    def program(config, run, began):
        value = (1 + int(config.id) % 3) * (1 + ord(run.instance) % 4) * rng.uniform(0.9, 1.1)
        return Result(
            value, round(value) - 1 + floor, "failed" if rng.random() < failures else "completed"
        )

    configs = honesty.numbered(count, rep)
    standings = Standings(policy, configs)
    for stop in (kill, 10**5):
        planner = Planner(Context(standings, Deadline(elapse, 0), room), configs)
        simulate(planner, program, room, stop)
        to_json(Claims(honesty.round_data(standings)).to_json())
    assert elapse or planner.finished
    if not elapse and standings.best:
        assert len(standings.best.instances) == instances
