"""What a sweep leaves behind when time is short, or when its files vanish under it."""

import contextlib
import csv
import queue
import re
import shutil
import sys
import threading

import pytest

from snakesweep.analysis.api import Analysis
from snakesweep.drivers.backends.backend import Site
from snakesweep.drivers.commands.controller import Controller
from snakesweep.drivers.commands.threads import run_directly
from snakesweep.drivers.commands.watchdog import Watchdog
from snakesweep.drivers.round.timetable import Clock
from snakesweep.report.publish import Reports
from snakesweep.report.refresher import Cost, Refresher, Size
from snakesweep.search.samplers.adaptive import AdaptiveSampler
from snakesweep.store import files
from support import SOLVER


def assert_final(project, status):
    with (project.round / "leaderboard.csv").open(newline="") as file:
        board = [row["id"] for row in csv.DictReader(file)]
    assert sorted(board) == sorted(project.rows()) and board[0] == project.incumbent()["id"]
    assert project.json("round.json")["status"] == status
    assert project.json("sensitivity.json")["status"] == status
    page = project.text("report.html")
    assert f'class="tag {status}"' in page and f"Winner: id {board[0]}" in page


@pytest.fixture
def stuck():
    """Stands for work that a busy machine makes endless."""
    released = threading.Event()
    yield released
    released.set()


@pytest.mark.parametrize("parts", [["marginals", "pairs"], ["pairs"]])
@pytest.mark.slow
def test_an_analysis_that_takes_too_long_is_skipped_and_named(
    project, capsys, monkeypatch, stuck, parts
):
    begin = Analysis.__init__

    def slowly(self, data, *, with_pairs=True, claims=None):
        if with_pairs or "marginals" in parts:
            stuck.wait()
        begin(self, data, with_pairs=with_pairs, claims=claims)

    monkeypatch.setattr(Analysis, "__init__", slowly)
    project.table(*(f"score={a + b} a={a} b={b}" for a in (1, 2) for b in (10, 20)))
    controller = project.sweep(budget=0.5, timeout=9, elapse=5)
    assert controller.failure is None and controller.clock.spent() < 5
    assert_final(project, "complete")
    assert project.json("sensitivity.json")["skipped"] == parts
    shown = capsys.readouterr()
    assert "id 003" in shown.out and "snakesweep report sweeps" in shown.err.replace(
        f"{project.path}/", ""
    )

    for name in ("leaderboard.csv", "report.html"):
        (project.round / name).unlink()
    project.cli("report")
    assert_final(project, "complete")
    assert project.json("sensitivity.json")["heatmaps"]


@pytest.mark.slow
def test_a_sweep_that_must_leave_before_its_reports_are_done_says_so(
    project, capsys, monkeypatch, request, stuck
):
    interval = sys.getswitchinterval()
    request.addfinalizer(lambda: sys.setswitchinterval(interval))
    monkeypatch.setattr(Reports, "tables", lambda self: stuck.wait() and {})
    project.table("score=1").set(elapse=4, margin=3.9)
    controller, statuses = Controller(project.settings(), Site(1), Clock()), queue.Queue()
    # Off the main thread, it leaves pytest's signal handlers alone.
    threading.Thread(target=Watchdog, args=[controller, statuses.put]).start()
    assert statuses.get(timeout=60) == 0
    assert "all results are kept. To finish them, run: snakesweep report" in capsys.readouterr().err
    stuck.set()
    assert controller.closed.wait(60)
    controller.release()


@pytest.mark.parametrize(
    ("size", "refreshed"), [(Size(20, 20), True), (Size(20_000, 20_000), False)]
)
def test_no_refresh_starts_that_could_last_into_the_closing(size, refreshed):
    snapshots = []

    def snapshot():
        snapshots.append(size)
        raise OSError  # which ends this refresh

    times_left = iter([3.0, 0.0])
    refresher = Refresher(
        snapshot,
        lambda: size,
        lambda: refresher.request() or next(times_left),
        1.0,
        contextlib.nullcontext,
    )
    refresher.request()
    refresher._serve()
    assert bool(snapshots) == refreshed


def test_closing_does_not_wait_for_the_search_model(project, monkeypatch, stuck):
    asked = threading.Event()

    def never_loaded(self):
        if threading.current_thread().name == "engine":
            asked.set()
        stuck.wait()
        return load(self)

    load = AdaptiveSampler.load_model
    monkeypatch.setattr(AdaptiveSampler, "load_model", never_loaded)
    project.set(space={"score": {"int": [1, 99]}}, args="score={score}", search="adaptive")
    controller = Controller(project.settings(), Site(1), Clock())
    engine = threading.Thread(target=run_directly, args=[controller], name="engine")
    engine.daemon = True
    engine.start()
    assert asked.wait(30)
    controller.close()
    assert_final(project, "interrupted")
    stuck.set()
    engine.join()


@pytest.mark.parametrize("when", ["001", "003"])
def test_files_deleted_during_the_sweep_are_written_again(project, when):
    names = "results.csv configs.tsv runs.jsonl decisions.jsonl round.json"
    vandal = f'test $ID != {when} || (rm -r state; cd sweeps/latest; rm {names}); exec "$@"'
    project.table("score=9", "score=1", "score=2", "score=3")
    project.sweep(command=["sh", "-c", vandal, "sh", *SOLVER])
    assert list(project.rows()) == ["000", "001", "002", "003"]
    assert_final(project, "complete")
    project.sweep()
    assert project.round_name == "round-001" and len(project.launches()) == 4


def test_the_state_folder_may_be_deleted_while_the_incumbent_is_written(project, monkeypatch):
    write, deleted = files.write_atomic, []

    def delete_first(path, text, **options):
        if path.name == "incumbent.json" and not deleted:
            shutil.rmtree(path.parent)
            deleted.append(path.parent)
        write(path, text, **options)

    monkeypatch.setattr(files, "write_atomic", delete_first)
    assert project.table("score=9", "score=1").sweep().failure is None
    assert deleted and project.incumbent()["id"] == "000"


@pytest.mark.parametrize("margin", [0, 3])
def test_the_numbers_of_a_cutoff_add_up(project, margin):
    project.table(*["score=1 sleep=0.05"] * 200).sweep(cutoff="fill", elapse=4, margin=margin)
    line = project.text("errors.log")
    spent, estimate, kept, elapse = map(float, re.findall(r"=([\d.]+)s", line))
    assert spent + estimate + kept >= elapse - 0.02 and spent < elapse
    assert ("for closing" in line) == (kept > margin)


def test_a_cutoff_names_the_margin_that_closing_suddenly_needed(project, monkeypatch):
    def cost(self):
        return Cost(tables=30 if len(project.launches()) >= 3 else 0, marginals=0, pairs=0)

    monkeypatch.setattr(Refresher, "cost", cost)
    project.table(*["score=1 sleep=0.05"] * 200).sweep(cutoff="fill", elapse=60)
    assert "margin=90.75s" in project.text("errors.log")


@pytest.mark.slow
def test_a_stopped_run_does_not_start_again_when_closing_turns_out_cheaper(project):
    class Busy(Clock):
        def slowdown(self):
            return 4.0

    # Runs must stop at 15.3 s until the libraries for the reports have loaded, and then at 16.9 s.
    project.table("").set(command=["sh", "-c", "echo >> launches.log; sleep 99"])
    project.set(budget=200, cutoff="fill", elapse=20)
    run_directly(Controller(project.settings(), Site(1), Busy(12.5)))
    assert len(project.launches()) == 1 and project.json("round.json")["status"] == "cutoff"
