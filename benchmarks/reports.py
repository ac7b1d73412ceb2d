"""The time that the reports take.

python benchmarks/reports.py
"""

import random
import sys
from pathlib import Path

from harness import scratch, timed, write_table

COMMAND = [sys.executable, "-m", "snakesweep"]


def made_up_round(folder: Path, rows: int, parameters: int) -> None:
    rng = random.Random(0)
    points = [[rng.randrange(2 + axis % 5) for axis in range(parameters)] for _ in range(rows)]
    write_table(folder, [" ".join(f"--p{i} {v}" for i, v in enumerate(p)) for p in points])
    lines = (
        f"{n:03d},{1 + rng.random():f},1,{p[0] + p[1] * p[2] + rng.random():f},0,1,{n}_rep001,ok\n"
        for n, p in enumerate(points)
    )
    header = "id,elapsed,correct,score,exit_code,rep_done,run_id,notes\n"
    (folder / "results.csv").write_text(header + "".join(lines))


def reports() -> None:
    for rows, parameters in ((10_000, 200), (18_000, 10), (180_000, 10)):
        with scratch() as folder:
            made_up_round(folder, rows, parameters)
            as_json = timed([*COMMAND, "sensitivity", ".", "--json"], folder)
            page = timed([*COMMAND, "report", "."], folder)
            size = (folder / "report.html").stat().st_size / 1e6
        print(
            f"{rows} rows of {parameters} parameters: JSON {as_json.seconds:.2f} s; "
            f"page {page.seconds:.2f} s, {size:.1f} MB"
        )


if __name__ == "__main__":
    reports()
