"""Kill a two-core sweep at random instants, resume it each time, and check that nothing is lost.

python benchmarks/chaos.py [--kills 200] [--seed 0]
"""

import argparse
import csv
import json
import os
import random
import signal
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import psutil

from harness import ENVIRONMENT, snakemake_command, write_table

REPETITIONS = 2
#: Each launch is logged; one of a run that already has its snapshot is logged as a repeat.
#: Its children ignore TERM, and one is in a session of its own.
PROGRAM = """
test -e "$1/meta.json" && echo "$1" >> repeated.log
echo "${1##*/}" >> launches.log
(trap '' TERM; exec setsid sleep "$3") &
(trap '' TERM; exec sleep "$3")
wait
echo "#TUNE score=$2" >&2
"""


class Chaos:
    def __init__(self, folder: Path, seed: int) -> None:
        self.folder, self.rng = folder, random.Random(seed)
        self.round = folder / "sweeps" / "round-001"
        self.rows: list[str] = []
        self.scores: dict[str, int] = {}
        self.seen_rows: dict[str, dict[str, str]] = {}
        self.seen_metas: dict[Path, bytes] = {}
        self.best = float("-inf")
        (folder / "program.sh").write_text(PROGRAM)
        settings = {"configs": "configs.tsv", "command": "sh program.sh {run_dir}", "budget": 30}
        (folder / "sweep.yaml").write_text(json.dumps(settings))

    def top_up(self, pending: int) -> None:
        """Add rows, so that there is always work left to interrupt."""
        while len(self.rows) < len(self.seen_rows) + pending:
            score = len(self.rows) + self.rng.randrange(20)
            self.scores[f"{len(self.rows):03d}"] = score
            self.rows.append(f"{score} {self.rng.choice([0, 0.01, 0.05, 0.2])}")
        write_table(self.folder, self.rows, REPETITIONS)

    def start(self) -> "subprocess.Popen[bytes]":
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

    def kill_once(self, start_up: float) -> str:
        self.top_up(60)
        signum = self.rng.choice([signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
        whole_group = self.rng.random() < 0.5
        sweep = self.start()
        time.sleep(self.rng.uniform(0.7 * start_up, start_up + 1.5))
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
            assert self.seen_rows.items() <= by_id.items(), "a row was lost or changed"
            for name, row in by_id.items():
                found = (row["notes"], float(row["score"]), int(row["rep_done"]))
                assert found == ("ok", self.scores[name], REPETITIONS), row
            self.seen_rows = by_id
        metas = {path: path.read_bytes() for path in self.round.glob("runs/*/meta.json")}
        assert self.seen_metas.items() <= metas.items(), "a snapshot was lost or changed"
        self.seen_metas = metas
        incumbent = self.folder / "state" / "incumbent.json"
        if incumbent.exists() or self.best > float("-inf"):
            held = json.loads(incumbent.read_text())
            assert held["id"] in self.seen_rows, "the incumbent has no row"
            assert held["score"] == self.scores[held["id"]] >= self.best, "the incumbent got worse"
            self.best = held["score"]

    def finish(self) -> None:
        assert self.start().wait() == 0, "the last resume failed"
        self.check()
        assert self.seen_rows.keys() == self.scores.keys(), "a row is missing"
        assert self.best == max(self.scores.values()), "the incumbent is not the best"
        assert not (self.folder / "repeated.log").exists(), "a finished run was repeated"
        assert len(os.listdir(self.round / "runs")) == REPETITIONS * len(self.rows)
        assert not (self.folder / "sweeps" / "round-002").exists(), "a second round was opened"


def run_chaos(folder: Path, kills: int, seed: int) -> str:
    chaos = Chaos(folder, seed)
    chaos.top_up(1)
    began, sweep = time.monotonic(), chaos.start()
    while not (folder / "launches.log").exists() and sweep.poll() is None:
        time.sleep(0.01)
    start_up = time.monotonic() - began
    assert sweep.wait() == 0, (folder / "output.log").read_text()
    kinds = Counter(chaos.kill_once(start_up) for _ in range(kills))
    chaos.finish()
    launches = len((folder / "launches.log").read_text().split())
    return (
        f"{kills} kills survived: {dict(sorted(kinds.items()))}\n"
        f"{len(chaos.rows)} rows, {len(chaos.seen_metas)} runs; "
        f"{launches - len(chaos.seen_metas)} runs were interrupted and measured again"
    )


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=(__doc__ or "").splitlines()[0])
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args(argv)
    folder = Path(tempfile.mkdtemp(prefix="chaos-")).resolve()
    print(f"Working in {folder}", flush=True)
    print(run_chaos(folder, options.kills, options.seed))


if __name__ == "__main__":
    main()
