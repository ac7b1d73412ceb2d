"""Tune the real cadical with snakesweep and with irace, each on one core for the same time.

    python benchmarks/cadical.py [--seconds 300] [--seed 0]

Both start from its defaults, on random 3-SAT formulas. The two winners and the defaults then take
turns on formulas that neither tuner has seen.
"""

import argparse
import random
import runpy
import statistics
import subprocess
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import yaml

import peer_irace
import snakesweep
from harness import scratch, sweep
from instance_table import OutOfTime
from snakesweep.settings.drafts.draft import draft
from snakesweep.settings.drafts.entries import entries_of
from snakesweep.settings.drafts.help_text import read_help
from snakesweep.settings.from_python import StudySettings

COMMAND = ["cadical", "-q", "-n"]
VARIABLES, SEARCHED, UNSEEN, TIMEOUT = 190, 100, 100, 5
#: The switches for its main techniques, and the numbers that steer its search.
OPTIONS = (
    "arena block bump bumpreason chrono compact condition cover decompose eagersubsume elim "
    "emagluefast emaglueslow flush inprocessing lucky minimize phase probe reduce reduceint "
    "reducetarget reducetier1glue reducetier2glue reluctant rephase rephaseint restart restartint "
    "restartmargin restartreusetrail score scorefactor shrink stabilize stabilizeonly subsume "
    "ternary vivify walk"
)
Config = Mapping[str, Any]


def seconds(config: Config, formula: Path, bound: float = TIMEOUT) -> float:
    argv = [*COMMAND, *(f"--{name}={value}" for name, value in config.items()), str(formula)]
    began = time.perf_counter()
    run = subprocess.run(["timeout", "-sKILL", f"{bound:f}", *argv], capture_output=True)
    return time.perf_counter() - began if run.returncode in (10, 20) else bound


def ours(space: Config, formulas: Sequence[Path], deadline: int, seed: int) -> Config:
    settings: dict[str, Any] = {"configs": None, "space": space, "search": "adaptive"}
    settings["style"] = "--{name}={value}"
    settings |= {"command": [*COMMAND, "{args}", "{instance}"], "ok_exit": [10, 20], "seed": seed}
    with scratch() as folder:
        instances = list(map(str, formulas))
        sweep(folder, 1, instances=instances, timeout=TIMEOUT, deadline=deadline, **settings)
        winner = snakesweep.load(folder / "sweeps" / "latest").winner
    assert winner
    print("snakesweep says:", winner["advice"], winner["baseline"])
    return dict(winner["params"])


def irace(space: Config, formulas: Sequence[Path], deadline: int, seed: int) -> Config:
    end = time.monotonic() + deadline
    parsed = StudySettings({"space": space, "search": "random", "samples": 1}, None).settings.space
    assert parsed

    def run(config: Config, instance: int, bound: float) -> float:
        if time.monotonic() > end:
            raise OutOfTime
        return seconds(config, formulas[instance], bound)

    return peer_irace.tune_times(
        parsed,
        {name: one["default"] for name, one in space.items()},
        run,
        instances=len(formulas),
        timeout=TIMEOUT,
        budget=deadline,
        seed=seed,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=(__doc__ or "").splitlines()[0])
    parser.add_argument("--seconds", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    text = draft(entries_of(read_help(subprocess.check_output(["cadical", "--help"], text=True))))
    drafted = yaml.load(text, yaml.BaseLoader)["space"]
    space = {name: drafted[name] for name in OPTIONS.split()}
    defaults = {name: one["default"] for name, one in space.items()}
    make = runpy.run_path(f"{snakesweep.HOME}/examples/minisat/make_formulas.py")["formula"]
    with scratch() as folder, ThreadPoolExecutor() as pool:
        formulas = [folder / f"{number}.cnf" for number in range(SEARCHED + UNSEEN)]
        for number, path in enumerate(formulas):
            path.write_text(make(random.Random(number), VARIABLES))
        task = space, formulas[:SEARCHED], options.seconds, options.seed
        tuned = {"snakesweep": pool.submit(ours, *task), "irace": pool.submit(irace, *task)}
        configs = {"defaults": defaults} | {name: one.result() for name, one in tuned.items()}
        times = [[seconds(one, path) for one in configs.values()] for path in formulas[SEARCHED:]]
    samples = [random.Random(draw).choices(times, k=UNSEEN) for draw in range(1000)]
    for place, (name, config) in enumerate(configs.items()):
        gain, *drawn = (
            1 - sum(row[place] for row in rows) / sum(row[0] for row in rows)
            for rows in (times, *samples)
        )
        low, *_, high = statistics.quantiles(drawn, n=40)
        changes = {key: value for key, value in config.items() if _differs(value, defaults[key])}
        print(
            f"{name:10} {statistics.fmean(row[place] for row in times):.3f} s, a gain of "
            f"{gain:.0%} ({low:.0%} to {high:.0%}); {len(changes)} changes: {changes}"
        )


def _differs(value: object, default: str) -> bool:
    return str(value).lower() != default


if __name__ == "__main__":
    main()
