import json
from concurrent.futures import ProcessPoolExecutor

from hypothesis import given
from hypothesis import strategies as st

from snakesweep.model.config import Config
from snakesweep.model.objective import OBJECTIVES
from snakesweep.stats.fold import summarise_runs
from snakesweep.store.candidate import candidate
from snakesweep.store.incumbent import Incumbent
from snakesweep.store.info import RoundInfo
from snakesweep.store.round import Round
from support import make_run


def offer(folder, number, elapsed, score, objective="max-score"):
    """A round of one config offers it. Returns whether it was adopted."""
    objective, round_ = OBJECTIVES[objective], Round(folder / "sweeps" / f"round-{number}")
    row = summarise_runs([make_run("a", 1, elapsed, score)], objective, 9)
    record = candidate(round_, RoundInfo(uid=str(number)), Config("a"), row, objective)
    holder = Incumbent(folder / "state", objective, round_, str(number), print)
    return holder.update(record, {"a": row})


@given(
    st.lists(st.tuples(st.floats(0.1, 9), st.integers(-3, 3)), min_size=1, max_size=8),
    st.sampled_from(list(OBJECTIVES.values())),
)
def test_only_a_strict_improvement_is_adopted(tmp_path_factory, results, objective):
    folder, best, adoptions = tmp_path_factory.mktemp("state"), None, 0
    for number, (elapsed, score) in enumerate(results):
        value = objective.value(elapsed, score)
        better = best is None or objective.beats(value, best)
        assert offer(folder, number, elapsed, score, objective.name) == better
        best, adoptions = (value if better else best), adoptions + better
        held = json.loads((folder / "state" / "incumbent.json").read_text())
        assert objective.value(held["elapsed"], held["score"]) == best
    assert len((folder / "state" / "history.jsonl").read_text().splitlines()) == adoptions


def test_sweeps_that_share_state_never_move_it_backwards(tmp_path):
    scores = [number + (number * 7919) % 13 for number in range(120)]
    with ProcessPoolExecutor(4) as sweeps:
        list(sweeps.map(offer, [tmp_path] * 120, range(120), [1.0] * 120, scores))
    lines = (tmp_path / "state" / "history.jsonl").read_text().splitlines()
    adopted = [json.loads(line)["score"] for line in lines]
    assert adopted == sorted(set(adopted)) and adopted[-1] == max(scores)
