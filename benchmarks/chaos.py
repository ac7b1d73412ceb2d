"""Kill a two-core sweep at random instants, resume it each time, and check that nothing is lost.

python benchmarks/chaos.py [--kills 200] [--seed 0] [--mode MODE]
"""

import argparse
import itertools
import json
import shutil
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from kill_loop import REPETITIONS, Chaos, Sweep


class SearchChaos(Chaos):
    """Scores are exact, and kills fall in the start-up or the search."""

    def prepare(self) -> None:
        self.top_up(1)
        began, sweep = time.monotonic(), self.start()
        while not self.launches() and sweep.poll() is None:
            time.sleep(0.01)
        self.start_up = time.monotonic() - began
        assert sweep.wait() == 0, (self.folder / "output.log").read_text()

    def top_up(self, pending: int) -> None:
        """Add rows, so that there is always work left to interrupt."""
        self.add_rows(
            (number + self.rng.randrange(20), self.rng.choice([0, 0.01, 0.05, 0.2]))
            for number in range(len(self.rows), len(self.seen_rows) + pending)
        )

    def start_and_wait(self) -> Sweep:
        self.top_up(60)
        sweep = self.start()
        time.sleep(self.rng.uniform(0.7 * self.start_up, self.start_up + 1.5))
        return sweep

    def check(self) -> None:
        before = self.incumbent.get("score", 0)
        super().check()
        assert self.incumbent.get("score", 0) >= before, "the incumbent got worse"

    def finish(self) -> None:
        super().finish()
        assert self.incumbent["score"] == max(self.scores.values()), "the incumbent is not the best"
        assert len(self.seen_metas) == self.runs_per_row() * len(self.rows)


class ConfirmChaos(Chaos):
    """Scores are noisy, and kills fall among the fresh runs.

    All configs but the baseline are equal, so that choosing among them takes long.
    """

    noise = 100
    #: A kill follows the launch of a run whose folder has one of these endings.
    stages: tuple[str, ...] = ("_confirm",)
    #: The setting `confirm`, and the most such launches before a kill.
    fresh_runs, most_launches = 24, 20

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"baseline": "000", "fold": "mean", "confirm": self.fresh_runs}

    def prepare(self) -> None:
        self.add_rows([(800, 0.02), (1000, 0.02), (1000, 0.01), (1000, 0.05)])
        #: results.csv as the search left it.
        self.results: bytes | None = None
        self.phases: Counter[str] = Counter()

    def confirmation(self) -> dict[str, Any]:
        path = self.round / "confirmation.json"
        return dict(json.loads(path.read_text())) if path.exists() else {}

    def start_and_wait(self) -> Sweep:
        while True:
            if self.confirmation().get("done"):  # a round that gains a config confirms again
                self.add_rows([(1000, 0.02)])
                self.results = None
            before = self.fresh_launches()
            goal, sweep = before + self.rng.randint(1, self.most_launches), self.start()
            while sweep.poll() is None:
                launched = self.fresh_launches()
                if launched > before and self.results is None:
                    self.results = (self.round / "results.csv").read_bytes()
                if launched >= goal:
                    time.sleep(self.rng.uniform(0, 0.05))
                    if not self.confirmation()["done"]:
                        return sweep
                time.sleep(0.005)
            assert sweep.returncode == 0, (self.folder / "output.log").read_text()[-2000:]
            self.results = self.results or (self.round / "results.csv").read_bytes()
            self.check()
            self.check_confirmed()

    def fresh_launches(self) -> int:
        return sum(name.endswith(self.stages) for name in self.launches())

    def kill_once(self) -> str:
        kind = super().kill_once()
        self.phases[
            "choosing" if self.confirmation()["estimate_from"] is None else "measuring"
        ] += 1
        return kind

    def check(self) -> None:
        super().check()
        assert self.results == (self.round / "results.csv").read_bytes(), "results.csv changed"
        summary = self.summary()
        winner = self.winner = summary["winner"]
        assert summary["rows"] == len(self.rows) and winner["id"] == summary["best"]["id"], summary
        assert self.is_score_of(winner["id"], winner["estimate"]), winner
        if winner["low"] is not None:  # a few fresh runs give no interval
            assert winner["low"] <= winner["estimate"] <= winner["high"], winner
        gain = winner["baseline"]
        assert gain["gain"] is None or gain["low"] <= gain["gain"] <= gain["high"], winner
        assert gain["verdict"] != "worse", winner

    def check_confirmed(self) -> None:
        winner, held = self.winner, self.incumbent
        assert winner == json.loads((self.round / "winner.json").read_text()), winner
        assert winner["confirmed"] and winner["baseline"]["verdict"] == "better", winner
        found = held["id"], held["score"], held.get("confirmed")
        assert found == (winner["id"], winner["estimate"], True), "the incumbent is not the winner"

    def finish(self) -> None:
        super().finish()
        self.check_confirmed()

    def account(self) -> str:
        return f"{super().account()}; kills by phase: {dict(sorted(self.phases.items()))}"


class InstancesChaos(Chaos):
    """A race over instances, some of them held out. Kills fall in each stage in turn.

    An instance is a number that is added to the score. Whenever the round is complete it gains a
    loser and two configs that beat all before them, so every stage has work again.
    """

    noise = 50
    searched, held_out = 6, 6

    def settings(self) -> dict[str, Any]:
        return super().settings() | {
            "instances": {"range": [1, self.searched]},
            "test_instances": {"range": [self.searched + 1, self.searched + self.held_out]},
            "env": {"INSTANCE": "{instance}"},
            "race": True,
            "baseline": "000",
            "fold": "mean",
            "confirm": 12,
        }

    def prepare(self) -> None:
        self.turns = itertools.cycle(["confirm", "test", "search"])
        self.stages: Counter[str] = Counter()
        self.add_rows([(800, 0.02)])
        self.add_rivals()

    def add_rivals(self) -> None:
        top = max(self.scores.values()) + 200
        self.add_rows([(top, 0.05), (500, 0.01), (top, 0.05)])

    def launches_in(self, stage: str) -> int:
        endings = (name.rpartition("_")[2] for name in self.launches())
        return sum(stage == (end if end in ("confirm", "test") else "search") for end in endings)

    def start_and_wait(self) -> Sweep:
        stage = next(self.turns)
        if stage == "search":
            self.finish()
            self.add_rivals()
        most = 30 if stage == "search" else 4
        goal, sweep = self.launches_in(stage) + self.rng.randint(1, most), self.start()
        while sweep.poll() is None and self.launches_in(stage) < goal:
            if stage == "search" and self.launches()[-1].endswith("_confirm"):
                break  # the race has needed fewer runs
            time.sleep(0.005)
        time.sleep(self.rng.uniform(0, 0.05))
        self.stages[stage] += 1
        return sweep

    def check_rows(self, rows: dict[str, dict[str, str]]) -> None:
        """A race folds a row again as its config meets more instances."""
        for name, before in self.seen_rows.items():
            assert name in rows, "a row was lost"
            assert int(rows[name]["rep_done"]) >= int(before["rep_done"]), "a row lost runs"
        assert {row["notes"] for row in rows.values()} <= {"ok", "raced"}, rows

    def is_score_of(self, name: str, score: float) -> bool:
        return 0 <= score - self.scores[name] <= self.noise + self.searched

    def check(self) -> None:
        before = self.incumbent.get("instances_done", 0)
        super().check()
        assert self.incumbent.get("instances_done", 0) >= before, "the incumbent lost instances"
        for meta in map(json.loads, self.seen_metas.values()):
            is_held_out = int(meta["instance"]) > self.searched
            assert is_held_out == (meta["stage"] == "test"), meta
        assert self.summary()["winner"]["id"] in self.seen_rows, "the winner has no row"

    def finish(self) -> None:
        super().finish()
        winner, held = self.summary()["winner"], self.incumbent
        assert winner == json.loads((self.round / "winner.json").read_text()), winner
        assert (held["id"], held["instances_done"]) == (winner["id"], self.searched), held
        assert self.scores[winner["id"]] == max(self.scores.values()), "the winner is not the best"
        assert winner["confirmed"] and winner["baseline"]["verdict"] == "better", winner
        test = winner["test"]
        assert (test["instances_done"], test["verdict"]) == (self.held_out, "better"), winner

    def account(self) -> str:
        return f"{super().account()}; kills by stage: {dict(sorted(self.stages.items()))}"


class SimplifyChaos(Chaos):
    """The leader has all of 12 switches on, and kills fall while they are taken back.

    One helps alone, and two only together. A round that is complete is checked and deleted.
    """

    noise = 4
    names = tuple("abcdefghijkl")

    def settings(self) -> dict[str, Any]:
        script = 'exec sh program.sh "$0" $((1000 + 200 * $1 + 300 * $2 * $3)) 0.02 $4'
        return {
            "command": ["sh", "-c", script, "{run_dir}", "{c}", "{e}", "{k}", str(self.noise)],
            "args": "",
            "space": {name: {"choice": [0, 1], "default": 0} for name in self.names},
            "start": dict.fromkeys(self.names, 1),
            "search": "random",
            "samples": 2,
            "rep": REPETITIONS,
            "simplify": True,
            "deadline": "10m",
        }

    def prepare(self) -> None:
        self.rounds = 0

    def simplifying_launches(self) -> int:
        return sum(name.endswith("_simplify") for name in self.launches())

    def start_and_wait(self) -> Sweep:
        while True:
            goal, sweep = self.simplifying_launches() + self.rng.randint(1, 12), self.start()
            while sweep.poll() is None:
                if self.simplifying_launches() >= goal:
                    time.sleep(self.rng.uniform(0, 0.05))
                    return sweep
                time.sleep(0.005)
            self.finish()
            self.seen_rows, self.seen_metas, self.incumbent = {}, {}, {}
            for name in ("sweeps", "state"):
                shutil.rmtree(self.folder / name)

    def is_score_of(self, name: str, score: float) -> bool:
        lines = (self.round / "params.jsonl").read_text().splitlines()
        params = next(one["params"] for one in map(json.loads, lines) if one["id"] == name)
        c, e, k = (int(params[switch]) for switch in "cek")
        self.scores[name] = 1000 + 200 * c + 300 * e * k
        return super().is_score_of(name, score)

    def finish(self) -> None:
        super().finish()
        self.rounds, self.scores, winner = self.rounds + 1, {}, self.summary()["winner"]
        assert sorted(change["param"] for change in winner["changes"]) == [*"cek"], winner
        assert (winner["id"], winner["advice"]) == (self.incumbent["id"], "switch"), winner

    def account(self) -> str:
        return f"{self.rounds} rounds, {len(self.launches())} launches"


#: Each with its part of the kills.
MODES: dict[str, tuple[type[Chaos], int]] = {
    "search": (SearchChaos, 2),
    "confirm": (ConfirmChaos, 1),
    "instances": (InstancesChaos, 1),
    "simplify": (SimplifyChaos, 1),
}


def run_chaos(folder: Path, kills: int, seed: int, modes: Sequence[str] = tuple(MODES)) -> str:
    turns = [name for name in modes for _ in range(MODES[name][1])]
    kinds: Counter[str] = Counter()
    accounts = []
    for name, count in Counter(turns[kill % len(turns)] for kill in range(kills)).items():
        chaos = MODES[name][0](folder / name, seed)
        chaos.prepare()
        kinds.update(chaos.kill_once() for _ in range(count))
        chaos.finish()
        accounts.append(f"{name}, {count} kills: {chaos.account()}")
    return "\n".join([f"{kills} kills survived: {dict(sorted(kinds.items()))}", *accounts])


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=(__doc__ or "").splitlines()[0])
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--mode", choices=MODES, action="append", help="by default, all")
    options = parser.parse_args(argv)
    folder = Path(tempfile.mkdtemp(prefix="chaos-")).resolve()
    print(f"Working in {folder}", flush=True)
    print(run_chaos(folder, options.kills, options.seed, options.mode or tuple(MODES)))


if __name__ == "__main__":
    main()
