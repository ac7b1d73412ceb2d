"""Kill a two-core sweep at random instants, resume it each time, and check that nothing is lost.

python benchmarks/chaos.py [--kills 200] [--seed 0] [--mode search|confirm|instances]
"""

import argparse
import csv
import itertools
import json
import os
import random
import signal
import subprocess
import tempfile
import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import psutil

from harness import ENVIRONMENT, SNAKEMAKE, snakemake_command, write_table

Sweep = subprocess.Popen[bytes]

REPETITIONS = 2
#: Takes a run's folder, its lowest score, seconds to sleep, and how far noise may raise the score.
#: Each launch is logged; one of a run that already has its snapshot is logged as a repeat.
#: Its children ignore TERM, and one is in a session of its own.
PROGRAM = """
test -e "$1/meta.json" && echo "$1" >> repeated.log
echo "${1##*/}" >> launches.log
(trap '' TERM; exec setsid sleep "$3") &
(trap '' TERM; exec sleep "$3")
wait
luck=$(echo "${1##*/}" | cksum)
echo "#TUNE score=$(($2 + ${INSTANCE:-0} + ${luck%% *} % ($4 + 1)))" >&2
"""


class Chaos(ABC):
    """One round, and what must hold after any kill. A subclass says where the kills fall."""

    noise = 0

    def __init__(self, folder: Path, seed: int) -> None:
        self.folder, self.rng = folder, random.Random(seed)
        self.round = folder / "sweeps" / "round-001"
        self.rows: list[str] = []
        self.scores: dict[str, int] = {}
        self.seen_rows: dict[str, dict[str, str]] = {}
        self.seen_metas: dict[Path, bytes] = {}
        self.incumbent: dict[str, Any] = {}
        folder.mkdir()
        (folder / "program.sh").write_text(PROGRAM)
        (folder / "launches.log").touch()
        (folder / "sweep.yaml").write_text(json.dumps(self.settings()))

    def settings(self) -> dict[str, Any]:
        return {"configs": "configs.tsv", "command": "sh program.sh {run_dir}", "budget": 30}

    def runs_per_row(self) -> int:
        return REPETITIONS

    @abstractmethod
    def prepare(self) -> None:
        """Called once, before the first kill."""

    @abstractmethod
    def start_and_wait(self) -> Sweep:
        """Start the sweep, and return at the instant at which it is to be killed."""

    def add_rows(self, scores_and_seconds: Iterable[tuple[int, float]]) -> None:
        for score, seconds in scores_and_seconds:
            self.scores[f"{len(self.rows):03d}"] = score
            self.rows.append(f"{score} {seconds} {self.noise}")
        write_table(self.folder, self.rows, REPETITIONS)

    def launches(self) -> list[str]:
        return (self.folder / "launches.log").read_text().split()

    def start(self) -> Sweep:
        with (self.folder / "output.log").open("ab") as log:
            return subprocess.Popen(
                # A shell's background job inherits an ignored SIGINT; a terminal's job does not.
                ["env", "--default-signal=INT", *snakemake_command(2)],
                cwd=self.folder,
                env=ENVIRONMENT,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def kill_once(self) -> str:
        signum = self.rng.choice([signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
        whole_group = self.rng.random() < 0.5
        sweep = self.start_and_wait()
        assert sweep.poll() is None, "the sweep ended by itself"
        (os.killpg if whole_group else os.kill)(sweep.pid, signum)
        until = time.monotonic() + 2
        while (left := self.processes()) and time.monotonic() < until:
            time.sleep(0.05)
        assert not left, f"2 s after {signum.name}, still running: {left}"
        assert sweep.wait() != 0, f"exit status 0 after {signum.name}"
        self.check()
        return f"{signum.name} to the {'group' if whole_group else 'process'}"

    def processes(self) -> list[list[str]]:
        found = psutil.process_iter(["cwd", "cmdline"])
        return [p.info["cmdline"] for p in found if p.info["cwd"] == str(self.folder)]

    def check(self) -> None:
        if (self.round / "results.csv").exists():
            text = (self.round / "results.csv").read_text()
            rows = list(csv.DictReader(text.splitlines()))
            by_id = {row["id"]: row for row in rows}
            assert text.endswith("\n") and len(by_id) == len(rows), "a row is torn or doubled"
            self.check_rows(by_id)
            for name, row in by_id.items():
                assert self.is_score_of(name, float(row["score"])), row
            self.seen_rows = by_id
        metas = {path: path.read_bytes() for path in self.round.glob("runs/*/meta.json")}
        assert self.seen_metas.items() <= metas.items(), "a snapshot was lost or changed"
        self.seen_metas = metas
        assert not (self.folder / "repeated.log").exists(), "a finished run was repeated"
        incumbent = self.folder / "state" / "incumbent.json"
        if incumbent.exists() or self.incumbent:
            held = self.incumbent = json.loads(incumbent.read_text())
            assert held["id"] in self.seen_rows, "the incumbent has no row"
            assert self.round / "runs" / held["source_run"] / "meta.json" in metas, held
            assert self.is_score_of(held["id"], held["score"]), held

    def check_rows(self, rows: dict[str, dict[str, str]]) -> None:
        assert self.seen_rows.items() <= rows.items(), "a row was lost or changed"
        for row in rows.values():
            assert (row["notes"], int(row["rep_done"])) == ("ok", self.runs_per_row()), row

    def summary(self) -> dict[str, Any]:
        argv = [str(Path(SNAKEMAKE).with_name("snakesweep")), "summary", "--json"]
        return dict(json.loads(subprocess.check_output(argv, cwd=self.folder, env=ENVIRONMENT)))

    def is_score_of(self, name: str, score: float) -> bool:
        return 0 <= score - self.scores[name] <= self.noise

    def finish(self) -> None:
        assert self.start().wait() == 0, "the last resume failed"
        self.check()
        assert self.seen_rows.keys() == self.scores.keys(), "a row is missing"
        assert len(os.listdir(self.round / "runs")) == len(self.seen_metas), "a run is left over"
        assert not (self.folder / "sweeps" / "round-002").exists(), "a second round was opened"

    def account(self) -> str:
        return (
            f"{len(self.rows)} rows, {len(self.seen_metas)} runs; "
            f"{len(self.launches()) - len(self.seen_metas)} runs were interrupted"
        )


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
        assert winner["low"] <= winner["estimate"] <= winner["high"], winner
        gain = winner["baseline"]
        assert gain["low"] <= gain["gain"] <= gain["high"] and gain["verdict"] != "worse", winner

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


#: Each with its part of the kills.
MODES: dict[str, tuple[type[Chaos], int]] = {
    "search": (SearchChaos, 2),
    "confirm": (ConfirmChaos, 1),
    "instances": (InstancesChaos, 1),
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
