"""The time that the reports and the search's model take.

python benchmarks/reports.py
"""

import itertools
import random
import statistics
import sys
import time
from pathlib import Path

from harness import scratch, timed, write_table
from snakesweep.planning.adaptive import AdaptiveSampler
from snakesweep.planning.policy import Policy
from snakesweep.planning.standings import Standings
from snakesweep.records.config import Config, Params
from snakesweep.records.objective import OBJECTIVES
from snakesweep.records.run import Run
from snakesweep.space.reading import from_mapping
from snakesweep.space.sampling import draw
from snakesweep.space.space import Space

COMMAND = [sys.executable, "-m", "snakesweep"]


def made_up_round(folder: Path, rows: int) -> None:
    rng = random.Random(0)
    points = [[rng.randrange(2 + axis % 5) for axis in range(10)] for _ in range(rows)]
    write_table(folder, [" ".join(f"--p{i} {v}" for i, v in enumerate(p)) for p in points])
    lines = (
        f"{n:03d},{1 + rng.random():f},1,{p[0] + p[1] * p[2] + rng.random():f},0,1,{n}_rep001,ok\n"
        for n, p in enumerate(points)
    )
    header = "id,elapsed,correct,score,exit_code,rep_done,run_id,notes\n"
    (folder / "results.csv").write_text(header + "".join(lines))


def reports() -> None:
    for rows in (18_000, 180_000):
        with scratch() as folder:
            made_up_round(folder, rows)
            as_json = timed([*COMMAND, "sensitivity", ".", "--json"], folder)
            page = timed([*COMMAND, "report", "."], folder)
            size = (folder / "report.html").stat().st_size / 1e6
        print(
            f"{rows} rows: JSON {as_json.seconds:.2f} s; page {page.seconds:.2f} s, {size:.1f} MB"
        )


def planning(rows: int, axes: int, wave: int) -> None:
    mapping = {f"p{n}": {"int": ["1", "20"]} for n in range(axes)}
    space = Space(from_mapping(mapping), ["p0 < p1 + 9"])
    standings = Standings(Policy(OBJECTIVES["min-score"], 1, 1, race=True))
    numbers = itertools.count()

    def make(params: Params) -> Config:
        return Config(str(next(numbers)), params=params)

    def measure(config: Config) -> None:
        score = sum((int(str(value)) - 7) ** 2 for value in (config.params or {}).values())
        standings.add(Run(config.id, 1, config.id, "completed", 0, 1, 1, 1, score))

    known = [make(params) for params in draw(space, "random", rows, 0)]
    for config in known:
        measure(config)
    sampler = AdaptiveSampler(space, known, [], make, 10**6, 0)
    sampler.load_model()
    seconds = []
    for _ in range(20):
        began = time.perf_counter()
        if computation := sampler.prepare(wave, standings, {}):
            computation()
        chosen = sampler.take(wave)
        seconds.append(time.perf_counter() - began)
        for config in chosen:
            measure(config)
    print(
        f"choosing {wave} at {rows} rows and {axes} axes: "
        f"median {statistics.median(seconds):.3f} s, slowest {max(seconds):.3f} s"
    )


if __name__ == "__main__":
    reports()
    planning(1000, 10, 8)
    planning(2000, 50, 1)
