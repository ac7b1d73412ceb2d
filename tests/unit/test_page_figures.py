"""The findings and the figures behind the page, without a browser."""

import pytest

from snakesweep.analysis.api import analyse
from snakesweep.analysis.claims import Claims
from snakesweep.analysis.finalists import finalists
from snakesweep.analysis.instance_outcomes import outcomes
from snakesweep.model.config import Config
from snakesweep.model.confirmation import Confirmation
from snakesweep.model.objective import OBJECTIVES
from snakesweep.model.plan import CONFIRM, TEST
from snakesweep.report import board
from snakesweep.report.findings import findings
from snakesweep.report.labels import axis_labels
from snakesweep.report.publish import Reports
from snakesweep.stats.fold import summarise_runs
from snakesweep.store.info import RoundInfo
from snakesweep.store.round import Round
from snakesweep.store.stored import RoundData, load_round
from support import make_run, write_round

SCORE = OBJECTIVES["max-score"]


def said(tmp_path, rows, kind):
    analysis = analyse(write_round(tmp_path / "r", rows))
    return [finding.text for finding in findings(analysis) if finding.kind == kind]


def claims_of(runs, later=(), record=None, objective=SCORE, **info):
    by_id = {run.id: [one for one in runs if one.id == run.id] for run in runs}
    rows = {name: summarise_runs(own, objective, 9) for name, own in by_id.items()}
    configs = {name: Config(name) for name in rows}
    return Claims(
        RoundData(
            Round.unsaved(),
            RoundInfo(**info),
            objective,
            "complete",
            configs,
            rows,
            by_id,
            later,
            record,
        )
    )


@pytest.mark.parametrize(("low", "high"), [(1000004, 1000114), (1.000004, 1.000114)])
def test_a_finding_shows_the_digits_that_differ(tmp_path, low, high):
    rows = [(f"-a {a} -b {b}", (low, high)[a]) for a in (0, 1) for b in range(4)]
    text = said(tmp_path, rows, "matters")[0]
    shown = [float(text.split(word)[1].split()[0]) for word in (" is ", " against ")]
    assert shown[0] - shown[1] == pytest.approx(high - low, rel=0.1)


def test_bins_of_close_values_have_different_labels(tmp_path):
    analysis = analyse(write_round(tmp_path / "r", [(f"-a {10**6 + n}", n) for n in range(25)]))
    assert axis_labels(analysis.data, analysis.axis("a"))[0] == "1000000 to 1000004"


@pytest.mark.parametrize("rows_each", [2, 6])
def test_a_value_that_always_fails_is_named(tmp_path, rows_each):
    rows = [
        (f"--algo {algo} -n {n}", "timeout" if algo == "c" else n + 1)
        for algo in "abc"
        for n in range(rows_each)
    ]
    (text,) = said(tmp_path, rows, "fails")
    assert text.startswith(f"algo makes runs fail with c: that happened to {rows_each} of")


def test_a_value_is_not_blamed_for_the_company_it_kept(tmp_path):
    rows = [("--algo a -n 1", 1), ("--algo a -n 2", 2), ("--algo b -n 1", "failed")]
    (text,) = said(tmp_path, [*rows, ("--algo b -n 3", "failed")], "fails")
    assert text.startswith("algo ")


def test_finalists_have_the_figures_of_their_fresh_runs():
    searched = [make_run(name, score=score) for name, score in (("a", 90), ("b", 99), ("c", 1))]
    fresh = [
        make_run(name, rep, score=score + rep % 3, stage=CONFIRM)
        for name, score in (("a", 20), ("b", 10))
        for rep in range(2, 11)
    ]
    record = Confirmation("rows", "true", 2, 2, "a", finalists=("b", "a"), estimate_from=5)
    found = finalists(claims_of(searched, fresh, record, baseline="c"))
    assert [(one.id, one.fresh) for one in found] == [("a", True), ("b", True), ("c", False)]
    assert found[1].interval.low < found[1].estimate == 11 < found[1].interval.high < 20
    assert (found[2].estimate, found[2].interval) == (1, None)
    assert finalists(claims_of(searched))[0][:2] == ("b", False)


def test_instances_are_compared_only_where_both_ran():
    def runs(name, scores, **more):
        return [make_run(name, score=score, instance=at, **more) for at, score in scores.items()]

    searched = runs("new", {"x": 9, "y": 1, "z": 9}) + runs("old", {"x": 2, "y": 2})
    unseen = runs("new", {"u": 0.5}, stage=TEST)
    unseen += runs("old", {"u": 1, "v": 1}, stage=TEST)
    mean = SCORE._replace(aggregate="mean")
    found = outcomes(claims_of(searched, unseen, None, mean, baseline="old", instances=3))
    assert {one.instance: one.side(1) for one in found} == {"x": 1, "y": -1, "u": -1}


def test_the_page_says_which_rows_it_leaves_out(tmp_path):
    rows = [(f"-a {n}", n) for n in range(board.OUTLINE_ROWS + 1)]
    page = Reports(load_round(write_round(tmp_path / "r", rows))).outline()["report.html"]
    assert "only the best 300 of 301 rows" in page
