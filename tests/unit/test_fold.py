import math
import statistics

import pytest
from hypothesis import given
from hypothesis import strategies as st

from snakesweep.model.config import run_name
from snakesweep.model.limit import Limit
from snakesweep.model.numbers import decimal, parse_number, typed
from snakesweep.model.objective import OBJECTIVES
from snakesweep.model.plan import PlannedRun
from snakesweep.stats.fold import best_of, summarise_runs
from snakesweep.store.results_csv import result_line
from support import make_run

MAX_SCORE = OBJECTIVES["max-score"]

repetitions = st.lists(
    st.fixed_dictionaries(
        {
            "elapsed": st.none() | st.floats(0, 1e6),
            "score": st.none() | st.floats(-1e9, 1e9),
            "outcome": st.sampled_from(["completed"] * 4 + ["failed", "timeout"]),
            "correct": st.sampled_from([True, True, False]),
        }
    ),
    min_size=1,
    max_size=6,
).map(lambda reps: [make_run(rep=rep, **run) for rep, run in enumerate(reps, start=1)])


@given(repetitions, st.sampled_from(list(OBJECTIVES.values())), st.randoms())
def test_fold_properties(runs, objective, random):
    row = summarise_runs(runs, objective, timeout=20)
    trusted = [run for run in runs if run.value(objective) is not None]
    assert row == summarise_runs(random.sample(runs, len(runs)), objective, timeout=20)
    assert row.correct == (len(trusted) == len(runs) and all(run.correct for run in runs))
    assert row.correct == (row.status == "ok")
    assert row.runs_done == len(runs)
    assert all(run.exit_code == 0 for run in trusted)
    named = next(run for run in runs if run.name == row.run_id)
    assert (row.status, row.exit_code) == (named.status(objective), named.exit_code)
    if trusted:
        assert math.isclose(
            row.elapsed, statistics.median(run.elapsed for run in trusted), abs_tol=1e-300
        )
        assert row.score in [run.score for run in trusted]
    else:
        assert result_line(row).split(",")[1:4] == ["20.000000", "0", "0"]


@pytest.mark.parametrize(
    ("times", "representative"), [([3, 1, 2], 3), ([4, 3, 1, 2], 2), ([1, 2], 1), ([2, 1], 1)]
)
def test_the_representative_has_the_median_time(times, representative):
    runs = [make_run(rep=rep, elapsed=t, score=rep) for rep, t in enumerate(times, start=1)]
    row = summarise_runs(runs, MAX_SCORE, 9)
    assert (row.score, row.run_id) == (representative, f"a_rep{representative:03d}")


@pytest.mark.parametrize(
    ("objective", "winner"),
    [
        ("max-score", "big"),
        ("min-score", "small"),
        ("min-elapsed", "quick"),
        ("score-per-sec", "rate"),
    ],
)
def test_each_objective_has_its_winner(objective, winner):
    figures = {"big": (9, 100), "small": (9, -5), "quick": (0.1, 1), "rate": (0.5, 50)}
    objective = OBJECTIVES[objective]
    rows = [summarise_runs([make_run(n, 1, *pair)], objective, 9) for n, pair in figures.items()]
    assert best_of(rows, objective).id == winner


@pytest.mark.parametrize(("fold", "score"), [("representative", 9), ("mean", 4), ("median", 2)])
def test_each_fold_gives_its_estimate(fold, score):
    objective = MAX_SCORE._replace(fold=fold)
    runs = [make_run(rep=rep, elapsed=rep, score=s) for rep, s in enumerate([1, 9, 2], start=1)]
    row = summarise_runs(runs, objective, 9)
    assert row.estimate == row.score == pytest.approx(score)


def test_a_config_past_a_limit_is_evidence_but_cannot_win():
    objective = MAX_SCORE._replace(limits=(Limit("elapsed <= 2"),))
    rows = [summarise_runs([make_run(str(n), 1, n, n)], objective, 9) for n in (2, 3)]
    assert [(row.status, row.estimate) for row in rows] == [("ok", 2), ("over-limit", 3)]
    assert best_of(rows, objective).id == "2"


def test_no_rate_without_time():
    row = summarise_runs([make_run(elapsed=0.0)], OBJECTIVES["score-per-sec"], 9)
    assert row.status == "no-measurement"


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (0.5024631, "0.502463"),
        (0, "0.000000"),
        (2e-7, "0.0000002000"),
        (-0.00012345678, "-0.0001235"),
    ],
)
def test_decimals(value, text):
    assert decimal(value) == text


@pytest.mark.parametrize("text", ["nan", "inf", "1e999", "1,5", "", "1_0", "0x10", "1.5s"])
def test_what_is_no_number(text):
    assert parse_number(text) is None


def test_values_keep_their_spelling_where_a_number_would_lose_it():
    assert [typed(t) for t in ("128", "0.5", "1e-9", "007", "NA")] == [128, 0.5, 1e-9, "007", "NA"]


@given(st.text(min_size=1), st.text(min_size=1))
def test_run_names_are_safe_and_distinct(a, b):
    name = run_name(PlannedRun(a, 1))
    assert "/" not in name and not name.startswith((".", "-")) and len(name.encode()) < 120
    assert (name == run_name(PlannedRun(b, 1))) == (a == b)
