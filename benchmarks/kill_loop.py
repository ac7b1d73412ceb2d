"""Killing a sweep at random instants, and what must hold after each kill."""

import csv
import json
import os
import random
import signal
import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable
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
