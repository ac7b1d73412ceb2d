"""The claims against a known truth: small samples of benchmarks/honesty.py, and properties."""

import random
import tempfile

import hypothesis
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import honesty
import snakesweep
from simulation import Result, play
from snakesweep.model.objective import OBJECTIVES
from snakesweep.stats.noise import location


def sample(case, noise, seeds=40):
    return honesty.averages([honesty.one_seed(case, noise, seed) for seed in range(seeds)])


@pytest.mark.parametrize("noise", ["normal score", "outliers time"])
@pytest.mark.slow
def test_equal_configs_are_seldom_called_better_and_intervals_hold(noise):
    found = sample("equal-20", noise, seeds=60)
    assert found["better"] < 0.1
    assert found["estimate held"] > 0.88 and found["gain held"] > 0.88
    # Fresh runs decide between the baseline and a best guess, which leaves a little luck.
    assert abs(found["estimate bias"]) < 0.35


@pytest.mark.slow
def test_a_true_lead_is_found():
    assert sample("one-better", "normal score")["it wins"] >= 0.9
    assert sample("gain", "normal time", seeds=20)["better"] >= 0.9


@pytest.mark.parametrize("noise", ["normal score", "outliers time", "drift time"])
@pytest.mark.slow
def test_two_rounds_of_one_program_are_seldom_called_different(noise):
    assert sample("compare-equal", noise, seeds=100)["different"] < 0.1
    assert sample("compare-gain", noise, seeds=20)["better"] > 0.5


@pytest.mark.slow
def test_drift_is_told_from_none():
    drifting, steady = (sample(case, "normal time") for case in ("drift", "no-drift"))
    assert drifting["drift named"] >= 0.85 and drifting["matters"] <= 0.05
    assert steady["drift named"] <= 0.1
    assert sample("no-drift-real-effect", "normal time")["matters"] >= 0.8


def test_the_trimmed_mean_equals_scipys():
    rng = random.Random(0)
    values = [rng.lognormvariate(0, 1) for _ in range(23)]
    assert location(values, robust=True).middle == pytest.approx(stats.trim_mean(values, 0.2))


def killed_and_resumed(settings, program, slots, kill):
    """The second study knows only what the first one left on disk."""
    with tempfile.TemporaryDirectory() as folder:
        first = play(settings, program, slots, kill_at=kill, directory=folder)
        runs = first.study.runs[lambda runs: runs.notes != "capped"]
        done = set(zip(runs.id, runs.instance, runs.rep, runs.stage, strict=True))
        del first
        second = play(settings, program, slots, directory=folder)
        assert second.study.finished and second.seconds <= (settings["elapse"] or 5_000)
        assert not done & {(t.id, t.instance or "", t.rep, t.stage) for t in second.trials}
        assert len(second.study.runs) >= len(done)
        loaded = snakesweep.load(folder)
        stored, told = (
            one and one | {"updated_at": 0, "changes": len(one["changes"] or ())}
            for one in (loaded.winner, second.study.winner)
        )
        assert stored == told and loaded.path.name == "round-001"
        assert settings["elapse"] or loaded.status == "complete"
        return loaded


@hypothesis.settings(max_examples=25, phases=[hypothesis.Phase.generate])
@given(
    objective=st.sampled_from(list(OBJECTIVES)),
    fold=st.sampled_from(["mean", "median", "representative"]),
    confirm=st.sampled_from([True, "50%", 2, 9]),
    shape=st.tuples(st.integers(1, 9), st.integers(1, 4), st.integers(1, 3)),
    noise=st.sampled_from([0, 0.01, 3]),
    failures=st.sampled_from([0, 0.05, 0.6]),
    elapse=st.sampled_from([None, 12, 90]),
    race=st.booleans(),
    order=st.sampled_from(["table", "interleaved"]),
    kill=st.integers(0, 60),
)
@pytest.mark.slow
def test_any_sweep_ends_within_its_limits_and_resumes_after_a_kill(
    confirm, shape, noise, failures, kill, objective, fold, elapse, race, order
):
    (count, rep, slots), rng = shape, random.Random(kill)

    def program(trial):
        value = trial.params["c"] % 3 + rng.gauss(0, noise)
        return Result(1 + abs(value) / 9, value, "failed" if rng.random() < failures else "ok")

    settings = {"space": {"c": range(count)}, "baseline": {"c": 0}, "rep": rep, "confirm": confirm}
    settings |= {
        "objective": objective,
        "fold": fold,
        "elapse": elapse,
        "race": race,
        "order": order,
    }
    data = killed_and_resumed(settings, program, slots, kill).data
    assert not data.best() or data.best().id not in data.judgement.barred
    if confirm in (2, 9) and not elapse and (record := data.confirmation):
        fresh = [run.id for run in data.later_runs if run.rep >= record.counted_from]
        assert all(fresh.count(name) <= confirm for name in fresh)


@pytest.mark.slow
def test_equal_configs_are_seldom_called_better_on_unseen_instances():
    # At the true rate of 2.5%, over 5 in 80 happen in 1.5% of such samples.
    found = sample("instances-equal", "normal score", seeds=80)
    assert found["better on unseen"] <= 5 / 80 and found["gain on unseen held"] >= 0.9


@hypothesis.settings(max_examples=25, phases=[hypothesis.Phase.generate])
@given(
    objective=st.sampled_from(list(OBJECTIVES)),
    aggregate=st.sampled_from(["mean", "geomean", "median", "worst"]),
    penalty=st.sampled_from([None, 90.0]),
    shape=st.tuples(st.integers(1, 5), st.integers(1, 9), st.integers(1, 2), st.integers(1, 3)),
    failures=st.sampled_from([0, 0.1, 0.7]),
    floor=st.sampled_from([-1, 0, 1]),
    elapse=st.sampled_from([None, 30, 400]),
    race=st.booleans(),
    kill=st.integers(0, 60),
)
@pytest.mark.slow
def test_any_sweep_over_instances_ends_and_its_best_has_met_the_most(
    objective, aggregate, penalty, shape, failures, floor, elapse, race, kill
):
    (count, instances, rep, slots), rng = shape, random.Random(kill)

    def program(trial):
        value = (1 + trial.params["c"] % 3) * (1 + ord(trial.instance) % 4) * rng.uniform(0.9, 1.1)
        return Result(
            value, round(value) - 1 + floor, "failed" if rng.random() < failures else "ok"
        )

    settings = {"space": {"c": range(count)}, "baseline": {"c": 0}, "rep": rep, "race": race}
    settings |= {
        "objective": objective,
        "aggregate": aggregate,
        "penalty": penalty and -OBJECTIVES[objective].sign * penalty,
        "elapse": elapse,
    }
    settings |= {"instances": list("abcdefghi"[:instances]), "test_instances": ["x", "y"]}
    winner = killed_and_resumed(settings, program, slots, kill).winner
    assert elapse or not winner or winner["instances_done"] == instances
