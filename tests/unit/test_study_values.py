"""A study hands back what it was given, and belongs to one process."""

import enum
import math
import os
import pickle
import signal
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import snakesweep
from snakesweep import Study, SweepError


class Colour(enum.IntEnum):
    RED = 1


class Model:
    def __init__(self, depth):
        self.depth = depth

    def __repr__(self):
        return "Model"


VALUES = [
    *("3.10", "3.1", 3.1, "007", 7, math.inf, math.nan, (), None, "", "None", 0, False, 1, True),
    *(1.0, "1", Colour.RED, np.int64(1), np.float32(0.1), (1, 2), ("1", "2"), "1 2", ((1,), 2)),
    *(Model(1), Model(2), Model(2), object(), object(), min, lambda: 1, lambda: 2, Path("a"), b"a"),
]


def test_every_value_is_distinct_and_comes_back_as_itself(tmp_path):
    seen = []

    def place(trial):
        seen.append(next(n for n, one in enumerate(VALUES) if one is trial.params["v"]))
        return seen[-1]

    for _ in ("new", "resumed"):
        study = Study({"space": {"v": VALUES}}, directory=tmp_path).optimize(place)
        assert sorted(seen) == list(range(len(VALUES)))
        assert study.winner["params"]["v"] is study.result.winner["params"]["v"] is VALUES[-1]
        assert all(a is b for a, b in zip(study.leaderboard.v, VALUES[::-1], strict=True))


def test_a_change_to_a_container_reaches_no_other_trial():
    given, seen = [[1, 2], {"a": [1]}, np.zeros(2)], []

    def spoil(trial):
        seen.append(repr(value := trial.params["v"]))
        (value["a"] if isinstance(value, dict) else value)[0] = 9
        return 1

    before = list(map(repr, given))
    Study({"space": {"v": given}, "rep": 2}).optimize(spoil)
    assert set(seen) == set(before) and list(map(repr, given)) == before


def test_baselines_instances_and_levels_are_values_too():
    models, shapes, seen = [Model(1), Model(2)], [(1, 2), "7", 7, Model(3)], []
    settings = {"space": {"m": models}, "baseline": {"m": models[0]}, "instances": shapes}
    study = Study(settings | {"fidelity": {"v": ["3.9", "3.10"]}})
    study.optimize(lambda trial: seen.append(trial) or trial.params["m"].depth)
    assert {id(trial.instance) for trial in seen} == set(map(id, shapes))
    assert "3.10" in {trial.params["v"] for trial in seen} <= {"3.9", "3.10"}
    assert study.winner["params"]["m"] is models[1]
    assert [(c["from"], c["to"]) for c in study.winner["changes"]] == [tuple(models)]


def test_text_stays_text_in_files_in_load_and_in_tune(tmp_path):
    (tmp_path / "s.yaml").write_text('space: {v: ["3.10"], w: [1e-3]}')
    study = Study(tmp_path / "s.yaml", directory=tmp_path).optimize(lambda trial: 1)
    assert study.winner["params"] == {"v": "3.10", "w": 0.001}
    assert snakesweep.load(tmp_path).winner["params"]["v"] == "3.10"


@pytest.mark.slow
def test_tune_hands_back_what_it_was_given(tmp_path):
    settings = {"space": {"v": ["3.10"], "n": ["8"]}, "command": "true", "measure": "wall"}
    result = snakesweep.tune(settings | {"objective": "min-elapsed"}, directory=tmp_path)
    assert result.winner["params"] == {"v": "3.10", "n": "8"}


def test_functions_and_objects_are_recognised_by_another_process(project):
    script = """if True:
        import functools, snakesweep
        def named(): pass
        class Plain: pass
        def scaled(n): return lambda: n
        choices = [named, lambda: 1, scaled(1), scaled(2), Plain(), {"a", "b", "c"}, {"f": named}]
        choices.append(functools.partial(named, 1))
        def function(trial):
            print(choices.index(trial.params["f"]), file=open("launches.log", "a"), flush=True)
            return 1
        snakesweep.Study({"space": {"f": choices}}, directory=".").optimize(function)
    """
    for _ in range(2):
        project.call([sys.executable, "-c", script])
    assert sorted(project.launches()) == list("01234567")


def test_what_could_not_be_recognised_is_refused_by_name(tmp_path):
    settings = {"space": {"guard": [threading.Lock(), threading.Lock()]}}
    assert len(Study(settings).optimize(lambda trial: 1).runs) == 2
    with pytest.raises(SweepError, match="'guard' has a lock"):
        Study(settings, directory=tmp_path)


def test_a_forked_worker_is_told_what_to_do_and_keeps_no_lock(project):
    script = """if True:
        import os, signal, sys, time, snakesweep
        with snakesweep.Study({"space": {"x": [1, 2]}}, directory=".") as study:
            trial = study.ask()
            if not os.fork():
                for call in (study.ask, lambda: study.tell(trial, 1)):
                    try:
                        call()
                    except snakesweep.SweepError as error:
                        print(error, flush=True)
                sys.exit()
            os.wait()
            study.tell(trial, 1)
            if not (child := os.fork()):
                os.close(1), os.close(2), time.sleep(60), os._exit(0)
            print(child, flush=True)
            os.kill(os.getpid(), signal.SIGKILL)
    """
    *errors, child = project.call([sys.executable, "-c", script], -signal.SIGKILL).splitlines()
    try:
        study = Study({"space": {"x": [1, 2]}}, directory=project.path).optimize(lambda trial: 2)
    finally:
        os.kill(int(child), signal.SIGKILL)
    assert list(study.runs.score) == [1, 2]
    assert len(errors) == 2 and all("send the trials to the workers" in line for line in errors)
    with pytest.raises(SweepError, match="only in the process"):
        pickle.dumps(study)


def test_a_baseline_of_none_beside_a_range_stays_none():
    seen = []
    settings = {"space": {"depth": {"int": [1, 2]}}, "baseline": {"depth": None}, "confirm": False}
    Study(settings).optimize(lambda trial: seen.append(trial.params["depth"]) or 1)
    assert set(seen) == {None, 1, 2}
