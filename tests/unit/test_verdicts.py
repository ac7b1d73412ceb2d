"""Cases in which a verdict can go wrong, each with its right answer."""

import math
import random

import pytest

import snakesweep
from scenarios import AGGREGATES, PROGRAMS, judge
from simulation import Result, play
from snakesweep import SweepError
from snakesweep.analysis.answer import summarise
from snakesweep.analysis.claims import Claims
from snakesweep.analysis.comparison import Comparison
from snakesweep.analysis.finalists import finalists
from snakesweep.analysis.side import Side

TIME = {"objective": "min-elapsed"}


def sweep(program, count=2, slots=1, directory=None, **settings):
    """`program` takes the config's number, of which 0 is the baseline, and the trial."""
    given = {"space": {"c": range(count)}, "baseline": {"c": 0}, **settings}
    return play(given, lambda trial: program(trial.params["c"], trial), slots, directory=directory)


def caveats(played):
    return " ".join(summarise(Claims(played.study.result.data))["caveats"])


@pytest.mark.parametrize("program", PROGRAMS)
@pytest.mark.slow
def test_random_sweeps_make_no_false_claim(program):
    """A small sample of benchmarks/honesty.py. Its bounds allow for chance at the stated rates."""
    found = [
        judge(program, kind, gain, seed)
        for kind in AGGREGATES
        for gain in (False, True)
        for seed in range(2)
    ]

    def count(name, value):
        return sum(figures.get(name) == value for figures in found)

    assert count("equal, yet better", 1) <= 1 and count("switch to a worse config", 1) == 0
    assert count("gain held", 0) <= 2 and count("value held", 0) <= 3
    assert count("exact: best wins", 0) == count("no winner", 1) == 0


@pytest.mark.parametrize("race", [False, True])
@pytest.mark.parametrize("odd", range(4))
def test_one_instance_never_overrules_all(odd, race):
    def program(c, trial):
        return Result(1, 310 if (c, trial.instance) == (1, odd) else 100 * (c + 1))

    winner = sweep(program, 3, instances=range(4), race=race).study.winner
    assert (winner["params"], winner["estimate"], winner["advice"]) == ({"c": 2}, 300, "switch")


@pytest.mark.parametrize("seed", range(4))
def test_a_config_that_loses_on_half_the_instances_can_be_the_better(seed):
    rng = random.Random(seed)

    def program(c, trial):
        return Result((1, 1.09 if trial.instance % 2 else 0.587)[c] * rng.gauss(1, 0.03))

    winner = sweep(
        program, instances=range(4), aggregate="geomean", elapse=300, seed=seed, **TIME
    ).study.winner
    gain = winner["baseline"]
    assert (
        winner["advice"] == "switch"
        and winner["low"] > 0
        and gain["gain"] == pytest.approx(0.2, abs=0.03)
    )


@pytest.mark.parametrize("slots", [8, 64])
def test_runs_that_hang_on_unseen_instances_count_against_it(slots, tmp_path):
    def program(c, trial):
        return Result(
            math.inf if c and trial.instance >= 100 and trial.instance % 4 == 0 else 0.2 - 0.1 * c
        )

    settings = {"instances": range(20), "test_instances": range(100, 120), "penalty": "10x"}
    played = sweep(program, 2, slots, tmp_path, budget=30, elapse=25, **settings, **TIME)
    winner = snakesweep.load(tmp_path).winner
    assert (winner["id"], winner["advice"]) == ("000", "keep-baseline")
    assert "run(s) of id 001 had not ended" in caveats(played)


@pytest.mark.parametrize("timeout", [None, 3])
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.slow
def test_a_config_that_hangs_in_the_race_is_not_judged_by_its_quick_runs(seed, timeout):
    def program(c, trial):
        return Result(math.inf if c and trial.instance % 5 == 0 else 0.1, 101 + 10 * c)

    played = sweep(
        program,
        2,
        8,
        instances=range(20),
        race=True,
        penalty=0,
        elapse=20,
        timeout=timeout,
        seed=seed,
    )
    winner = played.study.winner
    assert (winner["params"], winner["advice"], winner["confirmed"]) == (
        {"c": 0},
        "keep-baseline",
        True,
    )


@pytest.mark.parametrize("elapse", [None, 2000])
@pytest.mark.slow
def test_the_gain_in_the_worst_case_is_that_of_the_worst_instance(elapse):
    def program(c, trial):
        return Result(
            1, (600, 594.9)[c] if trial.instance == 77 else (100 + trial.instance) * (1, 0.7)[c]
        )

    winner = sweep(
        program, instances=range(200), aggregate="worst", objective="min-score", elapse=elapse
    ).study.winner
    # Without a deadline, the fresh runs are too few to reach every instance.
    assert winner["baseline"]["gain"] == (pytest.approx(0.0085) if elapse else None)
    assert winner["advice"] == ("switch" if elapse else "undecided")


@pytest.mark.parametrize("odds", [0.5, 0.2, 0.8])
@pytest.mark.slow
def test_whole_numbers_that_tie_by_chance_are_not_exact(odds):
    rng = random.Random(0)
    winners = [
        sweep(lambda c, t: Result(1, 10 + (rng.random() < odds)), 20, seed=s).study.winner
        for s in range(40)
    ]
    assert sum(winner["baseline"]["verdict"] == "better" for winner in winners) <= 2
    assert sum(w["low"] is None or w["low"] <= 10 + odds <= w["high"] for w in winners) >= 36


@pytest.mark.parametrize("instances", [None, range(5)])
@pytest.mark.parametrize("seed", range(4))
def test_a_gain_has_one_value_wherever_it_is_shown(seed, instances):
    rng = random.Random(seed)
    settings = {"instances": instances, "test_instances": instances and [8, 9], "rep": 3, **TIME}
    settings |= {"race": True, "confirm": 40}
    played = sweep(lambda c, t: Result((1 - 0.1 * c) * rng.lognormvariate(0, 0.1)), 3, **settings)
    data, winner = played.study.result.data, played.study.winner
    found = Comparison(Side(data, "000"), Side(data, winner["id"])).to_json()
    assert all(found[key] == winner["baseline"][key] for key in ("gain", "low", "high", "verdict"))
    assert found["gain"] == pytest.approx(1 - found["b"]["estimate"] / found["a"]["estimate"])
    shown = summarise(Claims(data))
    assert found["gain"] == pytest.approx(1 - winner["estimate"] / shown["gain"]["value"])
    baseline = next(one for one in finalists(Claims(data)) if one.id == "000")
    assert not instances or baseline.gain.value == found["gain"]


def test_the_baseline_stays_in_the_race_after_a_bad_start():
    met = []

    def program(c, trial):
        met.extend([trial.instance] * (c == 0))
        return Result((9 if len(met) <= 2 else 0.2) if c == 0 else 1 + c / 100)

    played = sweep(program, 30, instances=range(40), race=True, elapse=400, **TIME)
    assert (
        played.study.winner["params"] == {"c": 0}
        and played.study.winner["advice"] == "keep-baseline"
    )


@pytest.mark.parametrize("slots", [1, 8])
def test_an_undecided_gain_gets_the_time_that_is_left(slots):
    rng, verdicts = random.Random(1), []
    for seed in range(8):
        played = sweep(
            lambda c, t: Result(1, rng.lognormvariate(0.15 * c, 1)),
            2,
            slots,
            elapse=300 / slots,
            margin=0,
            seed=seed,
        )
        verdicts.append(played.study.winner["advice"])
        assert verdicts[-1] != "undecided" or played.seconds > 0.9 * 300 / slots
    assert "undecided" in verdicts


@pytest.mark.parametrize("noise", [0, 0.001, 0.1])
@pytest.mark.slow
def test_the_search_leaves_a_fifth_of_the_time_and_all_is_used(noise):
    rng = random.Random(0)
    settings = {
        "space": {"x": {"float": [0, 1]}},
        "baseline": {"x": 0},
        "search": "adaptive",
        "elapse": 300,
    }
    played = play(
        settings,
        lambda t: Result(1, 1.5 + t.params["x"] * (1 - t.params["x"]) + rng.gauss(0, noise)),
    )
    searched = sum(trial.stage in ("search", "repeat") for trial in played.trials)
    assert played.seconds > 280 and played.study.winner["advice"] == "switch" and searched > 230


def test_failures_count_by_their_share_and_are_named(tmp_path):
    def program(c, trial):
        return Result(9 - 8 * c, status="failed" if c and trial.rep % 5 in (1, 3) else "ok")

    played = sweep(program, 2, 1, tmp_path, rep=5, penalty=11, confirm=40, **TIME)
    winner, folder = played.study.winner, played.study.result.path
    assert played.study.leaderboard.objective[0] == pytest.approx(0.6 + 0.4 * 11)
    assert winner["failed_runs"] == (played.study.runs.notes == "failed").sum() > 2
    assert 0 < winner["low"] < 5 < winner["high"] < 11 and "count as the penalty" in caveats(played)
    assert (folder / "errors.log").read_text().count("counted as the penalty") == winner[
        "failed_runs"
    ]
    assert "counted as the penalty" in (folder / "report.html").read_text()


def test_a_penalty_goes_by_the_direction():
    with pytest.raises(SweepError, match="one above every real value"):
        sweep(None, objective="min-score", penalty="10x")
    with pytest.raises(SweepError, match="could win by failing"):
        sweep(lambda c, t: Result(1, 5, "failed" if c else "ok"), objective="min-score", penalty=0)


def test_a_geometric_mean_of_zero_is_a_total_loss():
    def program(c, trial):
        return Result(1, 10 + c, "failed" if c and trial.instance >= 14 else "ok")

    settings = {"instances": range(4), "test_instances": range(10, 18), "aggregate": "geomean"}
    winner = sweep(program, penalty=0, **settings).study.winner
    assert (winner["id"], winner["advice"]) == ("000", "keep-baseline")


@pytest.mark.parametrize("race", [False, True])
def test_a_limit_is_not_met_by_failing_where_it_is_hard(race):
    def program(c, trial):
        return Result(
            2 - c,
            None,
            "failed" if c and trial.instance == 1000 else "ok",
            {"size": trial.instance + c},
        )

    settings = {
        "instances": [10, 20, 1000],
        "penalty": "10x",
        "timeout": 9,
        "require": "size <= 100",
    }
    assert sweep(program, race=race, **settings, **TIME).study.winner is None


def test_a_limit_on_average_says_so_and_worst_holds_every_run():
    def program(c, trial):
        return Result(1, c, "ok", {"mb": 108 if c and trial.rep == 2 else 16})

    played = sweep(program, rep=3, require="mb <= 64")
    assert played.study.winner["params"] == {"c": 1}
    assert "only on average: its worst run had mb 108" in caveats(
        played
    ) and "worst(mb)" in caveats(played)
    assert sweep(program, rep=3, require="Worst( mb ) <= 64").study.winner["params"] == {"c": 0}


def test_a_limit_that_is_missed_on_unseen_instances_is_no_switch():
    def program(c, trial):
        return Result(1, 1.5 + c, "ok", {"m": 1000 if c and trial.instance > 9 else 1})

    played = sweep(program, instances=range(8), test_instances=[10, 11], require="m <= 5")
    assert played.study.winner[
        "advice"
    ] == "undecided" and "it misses m <= 5, with m 1000" in caveats(played)


def test_after_a_wrong_answer_on_an_unseen_instance_the_next_best_is_confirmed():
    def program(c, trial):
        return Result(1, 1.5 + c, "incorrect" if (c, trial.instance) == (2, 11) else "ok")

    study = sweep(program, 3, instances=range(8), test_instances=[10, 11]).study
    assert (study.winner["params"], study.winner["confirmed"]) == ({"c": 1}, True)
    assert study.result.status == "complete" and study.winner["test"]["instances_done"] == 2


def test_a_block_keeps_its_seed_when_the_round_gets_another(tmp_path):
    runs = [
        sweep(lambda c, t: Result(1, c), count, 1, tmp_path, instances=[1, 2], seed=count).trials
        for count in (2, 3)
    ]
    assert (
        len({(t.instance, t.seed) for trials in runs for t in trials if t.rep == 1}) == 2
        and runs[1]
    )


@pytest.mark.parametrize("seed", range(3))
def test_a_rugged_exact_program_is_won_by_its_best_config(seed):
    def program(trial):
        rate, momentum, x, speed = *trial.params.values(), 5.0, 0.0
        for _ in range(90):
            speed = momentum * speed - 2 * rate * x
            x += speed
        return Result(0.01, math.log10(x * x + 1e-300))

    settings = {"space": {"rate": {"log": [1e-4, 1]}, "momentum": {"float": [0, 0.95]}}}
    settings |= {"baseline": {"rate": 0.001, "momentum": 0}, "objective": "min-score", "seed": seed}
    played = play(settings | {"search": "adaptive", "samples": 40, "deadline": 10}, program)
    assert played.study.winner["estimate"] == played.study.runs.score.min()
    assert played.study.runs.score.median() < 0  # the corners of the space score over 1
