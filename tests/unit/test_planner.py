"""The planner, through a study on a simulated clock."""

import math
import random
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import replay
from simulation import Result, play
from snakesweep.model.config import Config
from snakesweep.model.objective import OBJECTIVES
from snakesweep.search.planner import Planner
from snakesweep.search.policy import Policy
from snakesweep.search.stage import Context, Deadline
from snakesweep.search.standings import Standings

SEARCH = {"search": "adaptive", "rep": 3, "objective": "min-elapsed", "confirm": False}


def listed(values, **settings):
    """A space of one parameter, `c`, whose values start in this order."""
    return {"space": {"c": values}, "start": [{"c": value} for value in values], **settings}


def notes(played):
    board = played.study.leaderboard
    return dict(zip(board.c, board.notes, strict=True))


def tried(played):
    return list({trial.id: trial.params for trial in played.trials}.values())


@given(reps=st.lists(st.integers(1, 40), min_size=1, max_size=12), elapse=st.floats(0, 90))
def test_the_strict_cutoff_is_the_serial_rule(tmp_path_factory, reps, elapse):
    table = tmp_path_factory.mktemp("table") / "configs.tsv"
    table.write_text("id\trep\n" + "".join(f"{n}\t{rep}\n" for n, rep in enumerate(reps)))
    settings = {"configs": table, "budget": 1, "elapse": elapse, "margin": 2}
    rows = play(settings, lambda trial: Result(0.5, 1)).study.result.data.rows
    spent, expected = 0.0, []
    for number, rep in enumerate(reps):
        if spent + rep + 2 > elapse:
            break
        expected.append((str(number), rep))
        spent += 0.5 * rep
    assert [(row.id, row.runs_done) for row in rows.values()] == expected


@pytest.mark.parametrize(("cutoff", "count"), [("strict", 0), ("fill", 72)])
def test_fill_uses_the_time_that_strict_leaves(cutoff, count):
    settings = {"space": {"c": range(500)}, "budget": 3600, "elapse": 20, "cutoff": cutoff}
    assert len(play(settings, lambda trial: Result(0.25, 1)).trials) == count


def test_a_narrow_config_is_not_admitted_past_a_waiting_wide_one():
    configs = [Config("a"), Config("wide", omp=2), Config("b")]
    standings = Standings(Policy(OBJECTIVES["max-score"], 1, 1), configs)
    planner = Planner(Context(standings, width=lambda config: config.cores), configs)
    first = planner.plan(0, 99, 2, Deadline()).batches
    assert [batch.config_id for batch in first] == ["a", "wide"]
    assert planner.start(first[1].runs[0], 0)
    assert [batch.config_id for batch in planner.plan(0, 99, 2, Deadline()).batches] == ["b"]


@pytest.mark.parametrize(
    ("objective", "sign"), [("min-elapsed", 1), ("min-score", 1), ("max-score", -1)]
)
def test_racing_saves_runs_and_seldom_drops_the_best(objective, sign):
    dropped = runs = 0
    for seed in range(30):
        rng = random.Random(seed)

        def program(trial, rng=rng):
            value = 10 * 1.02 ** trial.params["c"] * rng.gauss(1, 0.05)
            return Result(value, sign * value)

        settings = {"space": {"c": range(50)}, "rep": 3, "race": True, "seed": seed}
        played = play(settings | {"objective": objective}, program)
        data = played.study.result.data
        dropped += not next(
            r for r in data.rows.values() if data.configs[r.id].args == "c=0"
        ).correct
        runs += len(played.trials)
        assert data.best().runs_done == 3 and len(data.rows) == 50
    assert dropped <= 1 and runs < 0.7 * 30 * 150


@pytest.mark.parametrize(("objective", "sign"), [("max-score", -1), ("min-score", 1)])
@pytest.mark.slow
def test_the_search_finds_the_optimum_of_a_mixed_space_too_large_to_list(objective, sign):
    def program(trial):
        n, t, k = trial.params.values()
        loss = (n / 1e6 - 0.7) ** 2 + (math.log10(t) / 9 + 0.5) ** 2 + 0.2 * (k != "c") - 0.1
        return Result(1, sign * loss, "failed" if k == "d" else "ok")

    space = {"n": {"int": [1, 1000000]}, "t": {"log": [1e-9, 1]}, "k": list("abcd")}
    settings = {"space": space, "constraints": ["n > 1000 or k != 'a'"], "samples": 60}
    played = play(SEARCH | settings | {"objective": objective}, program, slots=3)
    assert len({str(params) for params in tried(played)}) == len(tried(played)) == 60
    assert all(params["n"] > 1000 or params["k"] != "a" for params in tried(played))
    assert sign * played.study.winner["score"] < -0.09


def test_the_search_starts_where_it_is_told_and_ends_with_the_space():
    settings = {"space": {"a": {"int": [1, 5]}, "b": list("xyz")}, "constraints": ["a != 3"]}
    played = play(
        SEARCH | settings | {"start": {"a": 4, "b": "z"}}, lambda t: Result(t.params["a"])
    )
    assert tried(played)[0] == {"a": 4, "b": "z"}
    assert len({str(params) for params in tried(played)}) == len(tried(played)) == 12


def test_one_very_slow_first_config_does_not_take_the_whole_search():
    settings = {"space": {"c": {"int": [1, 99]}}, "start": {"c": 1}, "elapse": 60}
    played = play(SEARCH | settings, lambda trial: Result(500 if trial.params["c"] == 1 else 1))
    assert notes(played)[1] == "capped" and played.study.winner["elapsed"] == 1


@pytest.mark.parametrize("slots", [1, 2])
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("times", [[3.2, 3.6], [0.01, 0.8, 0.9]])
def test_a_config_capped_too_soon_is_measured_again(times, seed, slots):
    def program(trial):  # the quick one fails its second repetition
        return Result(
            trial.params["t"],
            status="failed" if (trial.params["t"], trial.rep) == (0.01, 2) else "ok",
        )

    settings = {"space": {"t": times}, "elapse": 30, "margin": 0, "seed": seed}
    assert play(SEARCH | settings, program, slots).study.winner["elapsed"] == times[-2]


def timed_search(program, seed, elapse):
    space = {name: {"int": [1, 20]} for name in "ab"}
    settings = {"space": space, "start": {"a": 1, "b": 1}, "elapse": elapse, "margin": 0}
    return play(SEARCH | settings | {"seed": seed}, program)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.slow
def test_repetitions_wait_for_new_configs_and_the_leaders_are_finished_in_time(seed):
    rng = random.Random(seed)
    played = timed_search(lambda trial: Result(rng.gauss(1, 0.03)), seed, 60)
    assert len(tried(played)) > 24  # with three runs each there is time for 20
    assert played.study.result.data.best().runs_done == 3
    assert any(trial.rep == 3 for trial in played.trials[:15])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.slow
def test_slow_first_configs_do_not_end_the_search_early(seed):
    assert timed_search(lambda trial: Result(12 if trial.id == "000" else 1), seed, 50).seconds > 42


@pytest.mark.parametrize(("runs", "low", "high"), [((10, 10, 10), 15, 20), ((7, 10, 13), 20, 60)])
def test_a_cap_is_as_low_as_the_noise_allows(runs, low, high):
    settings = listed([0, 1], rep=3, race=True, objective="min-elapsed", order="table")
    played = play(settings, lambda trial: Result(999 if trial.params["c"] else runs[trial.rep - 1]))
    assert low <= played.trials[3].cap <= high and notes(played) == {0: "ok", 1: "capped"}


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.slow
def test_the_search_ends_at_the_bottom_of_a_bowl(seed):
    def program(trial):
        return Result(1, sum((x - 4 * n - 3) ** 2 for n, x in enumerate(trial.params.values())))

    settings = {"space": {name: {"int": [1, 20]} for name in "abcd"}, "samples": 50, "seed": seed}
    assert (
        play(SEARCH | settings | {"objective": "min-score"}, program, 2).study.winner["score"] <= 2
    )


def test_the_largest_float_is_a_score_like_any_other():
    scores = {"a": sys.float_info.max, "b": 1.0, "c": 2.0, "d": sys.float_info.max}
    settings = listed(list(scores), rep=3, race=True, objective="min-score", confirm=True)
    winner = play(settings, lambda trial: Result(1, scores[trial.params["c"]])).study.winner
    assert winner["params"] == {"c": "b"}


@pytest.mark.slow
def test_replay_on_a_table_with_text_values_gaps_and_failures(tmp_path):
    rows = [
        f"{kind},{x},{y},{'' if x == y else 1 + cost + (x - 7) ** 2 + abs(y - 3)}"
        for kind, cost in (("lu", 9), ("cg", 0), ("NA", 30))
        for x in range(12)
        for y in range(x % 2, 12)
    ]
    (tmp_path / "t.csv").write_text("\n".join(["kind,x,y,time", *rows]))
    table = replay.Table(tmp_path / "t.csv")
    assert [replay.replay(table, seed, 0.15, slots) for seed, slots in enumerate([1, 2])] == [1, 1]
    assert np.mean([replay.replay(table, seed, 0.15, search="random") for seed in range(5)]) > 2
