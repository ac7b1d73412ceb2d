"""Sweeps of random sizes and deadlines: does any end late, or leave reports that are not final?

    python benchmarks/deadlines.py [--sweeps 50] [--seed 0]

Some have 40 parameters, some search adaptively, and some run beside two busy loops. Over
half confirm their winner. One draws 10,000 configs of 200 parameters. The last five go on in one
round that already holds 20,000 rows.
"""

import argparse
import contextlib
import csv
import json
import os
import random
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from harness import scratch, sweep, write_table
from overhead import trivial_args

LARGE, LARGE_SWEEPS = 20_000, 5
#: Sleeps for as long as the file `pause` says, and ignores TERM.
PROGRAM = ["sh", "-c", "trap '' TERM; read pause < pause; test $pause = 0 || sleep $pause", "sh"]
LIMITS: dict[str, Any] = {"budget": 0.5, "timeout": 60}
FINAL = ("cutoff", "complete")
#: What to sweep, and how many busy loops run beside it. The sweeps take these in turn.
KINDS = [
    *[("adaptive", 0), ("table", 0), ("wide", 2), ("table", 2), ("adaptive", 2)],
    *[("table", 0), ("wide", 0), ("table", 2), ("table", 0)],
]


class Outcome(NamedTuple):
    #: Seconds between the exit and `elapse`.
    spare: float
    #: The ways in which the reports are not final.
    faults: list[str]
    #: The slower parts of the reports for which there was no time.
    skipped: list[str]


@contextlib.contextmanager
def busy_loops(count: int) -> Iterator[None]:
    # Each also ends by itself if this script is killed.
    loop = "import os, sys\nwhile os.getppid() == int(sys.argv[1]): pass"
    with contextlib.ExitStack() as stack:
        for _ in range(count):
            argv = [sys.executable, "-IS", "-c", loop, str(os.getpid())]
            stack.callback(stack.enter_context(subprocess.Popen(argv)).kill)
        yield


def text_of(path: Path) -> str:
    return path.read_text("utf-8", errors="replace") if path.exists() else ""


def json_of(path: Path) -> Any:
    return json.loads(text_of(path) or "{}")


def rows_of(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(text_of(path).splitlines()))


def faults_of(folder: Path) -> list[str]:
    """Why the reports of the sweep that has just ended are not final, if they are not."""
    latest, console = folder / "sweeps" / "latest", text_of(folder / "output.log")
    status = json_of(latest / "round.json").get("status")
    report = json_of(latest / "sensitivity.json")
    results, board = rows_of(latest / "results.csv"), rows_of(latest / "leaderboard.csv")
    times = {row["id"]: float(row["elapsed"]) for row in results if row["correct"] == "1"}
    top = board[0]["id"] if board else None
    incumbent = json_of(folder / "state" / "incumbent.json").get("id")
    winner = json_of(latest / "winner.json")
    counted = report.get("rows_analysed", 0) + report.get("rows_excluded", 0)
    holds = {
        "no closing summary": bool(re.search(rf"^round-\d+ {status}: ", console, re.MULTILINE)),
        f"round.json says {status}": status in FINAL,
        "leaderboard.csv has other rows than results.csv": (latest / "leaderboard.csv").exists()
        and sorted((r["id"], r["notes"]) for r in board)
        == sorted((r["id"], r["notes"]) for r in results),
        "the best row is not on top": not times or top == winner.get("id"),
        "the winner is not the best row": bool(winner.get("fresh_runs"))
        or times.get(top or "") == min(times.values(), default=None),
        "the top row is not the incumbent": incumbent == (top if times else None),
        f"sensitivity.json says {report.get('status')}": report.get("status") == status in FINAL,
        "sensitivity.json counts other rows": counted == len(results),
        "report.html is not final": f'class="tag {status}"' in text_of(latest / "report.html"),
        "skipped parts, and no advice": not report.get("skipped") or "snakesweep report" in console,
    }
    return [fault for fault, held in holds.items() if not held]


def space_settings(parameters: int, search: str, samples: int) -> dict[str, Any]:
    space = {f"p{number}": {"int": [1, 100]} for number in range(parameters)}
    return {"configs": None, "space": space, "search": search, "samples": samples}


def one_sweep(
    folder: Path, rng: random.Random, kind: str, rows: int, busy: int = 0, **settings: Any
) -> Outcome:
    elapse, cores = round(rng.uniform(5, 12), 1), rng.choice([1, 2, 8, 32])
    pause, cutoff = rng.choice([0, 0.05, 0.4, 2, 50]), rng.choice(["strict", "fill"])
    if kind in ("wide", "huge"):  # many rows, so that the reports have much to do
        pause = rng.choice([0, 0.05])
    elapse = settings.pop("elapse", elapse)
    settings["confirm"] = kind == "adaptive" or rng.random() < 0.5
    (folder / "pause").write_text(f"{pause}\n")
    with busy_loops(busy):
        done = sweep(
            folder, cores, command=PROGRAM, elapse=elapse, cutoff=cutoff, **LIMITS, **settings
        )
    latest = folder / "sweeps" / "latest"
    skipped = json_of(latest / "sensitivity.json").get("skipped") or []
    measured = len(rows_of(latest / "results.csv"))
    outcome = Outcome(elapse - done.seconds, faults_of(folder), skipped)
    print(
        f"{kind:8} {rows:6} configs, {measured:5} rows, {cores:2} cores, "
        f"{busy} busy loops, runs of {pause:4} s, {cutoff:6} "
        f"elapse {elapse:4}: {outcome.spare:5.2f} s to spare",
        f"{sum(run['stage'] == 'confirm' for run in rows_of(latest / 'runs.csv'))} fresh runs",
        *([f"skipped {' and '.join(skipped)}"] if skipped else []),
        *(f"NOT FINAL: {fault}" for fault in outcome.faults),
        sep="; ",
        flush=True,
    )
    return outcome


def fresh_sweep(rng: random.Random, kind: str, busy: int) -> Outcome:
    with scratch() as folder:
        rows, settings = round(10 ** rng.uniform(1, 5)), {}
        if kind == "table":
            write_table(folder, trivial_args(rows), rep=rng.choice([1, 1, 3, 50]))
        elif kind == "adaptive":
            settings = space_settings(4, "adaptive", rows)
        elif kind == "wide":
            rows = rng.choice([300, 2000, 10_000])
            settings = space_settings(40, "random", rows)
        else:
            rows = 10_000
            settings = space_settings(200, "random", rows) | {"elapse": 6}
        return one_sweep(folder, rng, kind, rows, busy, **settings)


def main() -> None:
    parser = argparse.ArgumentParser(description=(__doc__ or "").splitlines()[0])
    parser.add_argument("--sweeps", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rng = random.Random(options.seed)
    kinds = [KINDS[number % len(KINDS)] for number in range(options.sweeps - LARGE_SWEEPS - 1)]
    outcomes = [fresh_sweep(rng, kind, busy) for kind, busy in [*kinds, ("huge", 0)]]
    with scratch() as folder:
        (folder / "pause").write_text("0\n")
        write_table(folder, trivial_args(LARGE))
        sweep(folder, 2, command=PROGRAM, **LIMITS)
        write_table(folder, trivial_args(2 * LARGE))
        outcomes += [one_sweep(folder, rng, "resumed", 2 * LARGE) for _ in range(LARGE_SWEEPS)]
    print(
        f"{sum(o.spare < 0 for o in outcomes)} of {len(outcomes)} ended late, "
        f"{sum(bool(o.faults) for o in outcomes)} were not final, and "
        f"{sum(bool(o.skipped) for o in outcomes)} skipped slower parts; "
        f"the closest had {min(o.spare for o in outcomes):.2f} s to spare"
    )


if __name__ == "__main__":
    main()
