"""The planner on a simulated clock."""

import random
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import replay
import simulation
from snakesweep.planning import racing
from snakesweep.planning.adaptive import AdaptiveSampler
from snakesweep.planning.cutoff import Deadline
from snakesweep.planning.planner import Planner
from snakesweep.planning.policy import Policy
from snakesweep.planning.stage import Context
from snakesweep.planning.standings import Standings
from snakesweep.records.config import Config
from snakesweep.records.objective import OBJECTIVES
from snakesweep.space.reading import from_mapping
from snakesweep.space.sampling import key
from snakesweep.space.space import Space


def simulate(configs, measure, objective="min-elapsed", room=1, search=None, **policy):
    """`measure` gives a config's (elapsed, score), or None for a failure."""
    deadline = Deadline(policy.pop("elapse", None), policy.pop("margin", 2))
    policy = Policy(OBJECTIVES[objective], **({"budget": 1, "timeout": 999} | policy))
    standings = Standings(policy, configs)
    planner = Planner(Context(standings, deadline), configs, search)

    def program(config, run, began):
        return simulation.Result(*(measure(config) or (0.1, None, "failed")))

    simulation.simulate(planner, program, room)
    return standings, planner, list(standings.configs.values())


@given(st.lists(st.integers(1, 40), max_size=12), st.floats(0, 90), st.integers(1, 64))
def test_the_strict_cutoff_is_the_serial_rule_for_any_wave_size(reps, elapse, room):
    configs = [Config(str(number), rep=rep) for number, rep in enumerate(reps)]
    standings, planner, _ = simulate(configs, lambda c: (0.5, 1), room=room, elapse=elapse)
    spent, expected = 0.0, []
    for config in configs:
        if spent + config.rep + 2 > elapse:
            assert planner.cutoff.id == config.id
            break
        expected.append((config.id, config.rep))
        spent += 0.5 * config.rep
    assert [(row.id, row.runs_done) for row in standings.rows.values()] == expected


def test_fill_uses_the_time_that_strict_leaves():
    configs = [Config(str(number)) for number in range(500)]
    counts = [
        len(simulate(configs, lambda c: (0.25, 1), budget=3600, elapse=20, fill=fill)[0].rows)
        for fill in (False, True)
    ]
    assert counts == [0, 72]


def test_a_narrow_config_is_not_admitted_past_a_waiting_wide_one():
    configs = [Config("a"), Config("wide", omp=2), Config("b")]
    standings = Standings(Policy(OBJECTIVES["max-score"], 1, 1), configs)
    planner = Planner(Context(standings, width=lambda config: config.cores), configs)
    first = planner.plan(0, 99).batches
    assert [batch.config_id for batch in first] == ["a", "wide"]
    assert planner.start(first[1].runs[0], 0)
    assert [batch.config_id for batch in planner.plan(0, 99).batches] == ["b"]


@pytest.mark.parametrize(
    ("objective", "sign"), [("min-elapsed", 1), ("min-score", 1), ("max-score", -1)]
)
def test_racing_saves_runs_and_seldom_drops_the_best(objective, sign):
    dropped = runs = 0
    for seed in range(200):
        rng = random.Random(seed)
        truth = {str(number): 10 * 1.02**number for number in range(50)}
        configs = [Config(name, rep=3) for name in rng.sample(list(truth), 50)]

        def measure(config, rng=rng, truth=truth):
            value = truth[config.id] * rng.gauss(1, 0.05)
            return value, sign * value

        standings = simulate(configs, measure, objective, race=True)[0]
        dropped += standings.rows["0"].status != "ok"
        runs += sum(row.runs_done for row in standings.rows.values())
        assert standings.best.runs_done == 3
        assert all(row.correct == (row.status == "ok") for row in standings.rows.values())
    assert dropped < 0.02 * 200
    assert runs < 0.7 * 200 * 150


def search_of(space, samples, starts=(), seed=0):
    numbers = iter(range(10**6))

    def make(params):
        return Config(str(next(numbers)), rep=3, params=params)

    return AdaptiveSampler(space, [], starts, make, samples, seed)


@pytest.mark.parametrize(("objective", "sign"), [("max-score", -1), ("min-score", 1)])
def test_the_search_finds_the_optimum_of_a_mixed_space_too_large_to_list(objective, sign):
    mapping = {"n": {"int": ["1", "1000000"]}, "t": {"log": ["1e-9", "1"]}, "k": list("abcd")}
    space = Space(from_mapping(mapping), ["n > 1000 or k != 'a'"])

    def measure(config):
        n, t, k = int(config.params["n"]), float(config.params["t"]), config.params["k"]
        loss = (n / 1e6 - 0.7) ** 2 + (np.log10(t) / 9 + 0.5) ** 2 + 0.2 * (k != "c") - 0.1
        return None if k == "d" else (1, sign * loss)

    search = search_of(space, 60)
    standings, _, seen = simulate([], measure, objective, room=3, search=search, race=True)
    assert len({key(config.params) for config in seen}) == len(seen) == 60
    assert all(space.contains(config.params) for config in seen)
    assert sign * standings.best.score < -0.098


def test_the_search_starts_where_it_is_told_and_ends_with_the_space():
    space = Space(from_mapping({"a": {"int": ["1", "5"]}, "b": list("xyz")}), ["a != 3"])
    search = search_of(space, 999, starts=[{"a": "3", "b": "x"}, {"a": "4", "b": "z"}])
    seen = simulate([], lambda c: (int(c.params["a"]), 0), search=search, race=True)[2]
    assert seen[0].params == {"a": "4", "b": "z"}
    assert len({key(config.params) for config in seen}) == len(seen) == 12


def test_one_very_slow_first_config_does_not_take_the_whole_search():
    space = Space(from_mapping({"a": {"int": ["1", "99"]}}))
    search = search_of(space, 99, starts=[{"a": "1"}])
    policy = {"race": True, "fill": True, "elapse": 60, "timeout": 999}
    standings = simulate(
        [], lambda c: (500 if c.params["a"] == "1" else 1, 0), search=search, **policy
    )[0]
    assert standings.rows["0"].status == "capped" and standings.best.elapsed == 1


@pytest.mark.parametrize("room", [1, 2])
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("times", [["3.2", "3.6"], ["0.01", "0.8", "0.9"]])
def test_a_config_capped_too_soon_is_measured_again(times, seed, room):
    launches = iter([(0.01, 0), None])  # the quick one fails its second repetition

    def measure(config):
        return next(launches) if config.params["t"] == "0.01" else (float(config.params["t"]), 0)

    search = search_of(Space(from_mapping({"t": times})), 9, seed=seed)
    policy = {"race": True, "fill": True, "elapse": 30, "margin": 0, "timeout": 99}
    standings = simulate([], measure, room=room, search=search, **policy)[0]
    assert standings.best.elapsed == float(times[-2])


def timed_search(measure, seed, elapse, starts=()):
    space = Space(from_mapping({name: {"int": ["1", "20"]} for name in "ab"}))
    search = search_of(space, 999, starts, seed)
    policy = {"race": True, "fill": True, "interleaved": True, "elapse": elapse, "margin": 0}
    return simulate([], measure, search=search, seed=seed, **policy)[0]


@pytest.mark.parametrize("seed", range(3))
def test_repetitions_wait_for_new_configs_and_the_leaders_are_finished_in_time(seed):
    rng = random.Random(seed)
    standings = timed_search(lambda c: (rng.gauss(1, 0.03), 0), seed, 60)
    assert len(standings.runs) > 24  # with three runs each there is time for 20
    unfinished = [standings.summary(name) for name in standings.runs.keys() - standings.rows]
    assert all(len(one.values) == 1 for one in unfinished) and len(unfinished) <= 18
    assert sum(one.estimate < standings.best.estimate for one in unfinished) == 0
    assert max(run.ended for run in standings.runs[next(iter(standings.rows))].values()) < 15


@pytest.mark.parametrize("seed", range(3))
def test_slow_first_configs_do_not_end_the_search_early(seed):
    starts = [{"a": "1", "b": "1"}]
    standings = timed_search(lambda c: (12 if c.id == "0" else 1, 0), seed, 50, starts)
    assert max(run.ended for runs in standings.runs.values() for run in runs.values()) > 42


@pytest.mark.parametrize(("runs", "cap"), [((10, 10, 10), 15), ((8, 10, 12), 24)])
def test_a_search_lowers_the_cap_only_as_far_as_the_noise_allows(runs, cap):
    times = iter(runs)
    standings = simulate([Config("best", rep=3)], lambda c: (next(times), 0), race=True)[0]
    assert racing.search_cap(standings, None) == cap


def test_the_search_ends_at_the_bottom_of_a_bowl():
    space = Space(from_mapping({name: {"int": ["1", "20"]} for name in "abcd"}))

    def measure(config):
        return 1, sum((int(config.params[name]) - 4 * n - 3) ** 2 for n, name in enumerate("abcd"))

    for seed in range(2):
        search = search_of(space, 50, seed=seed)
        assert simulate([], measure, "min-score", 2, search, race=True)[0].best.score <= 2


def test_the_largest_float_is_a_score_like_any_other():
    scores = {"a": sys.float_info.max, "b": 1.0, "c": 2.0, "d": sys.float_info.max}
    configs = [Config(name, rep=3) for name in scores]
    standings = simulate(configs, lambda c: (1, scores[c.id]), "min-score", race=True)[0]
    assert standings.best.id == "b"


def test_replay_on_a_table_with_text_values_gaps_and_failures(tmp_path, capsys):
    rows = [
        f"{kind},{x},{y},{'' if x == y else 1 + cost + (x - 7) ** 2 + abs(y - 3)}"
        for kind, cost in (("lu", 9), ("cg", 0), ("NA", 30))
        for x in range(12)
        for y in range(x % 2, 12)
    ]
    (tmp_path / "t.csv").write_text("\n".join(["kind,x,y,time", *rows]))
    table = replay.Table(tmp_path / "t.csv")
    for seed in range(2):
        assert replay.replay(table, replay.adaptive(table, seed), True, seed, share=0.1) == 1
    blind = [replay.replay(table, replay.random_order(table, s), False, s, 0.1) for s in range(5)]
    assert np.mean(blind) > 2
