"""Short runs on a Slurm cluster, with and without `pack`.

    python benchmarks/packing.py [--runs N] [--unpacked-runs N]

It needs a running Slurm, such as that of `tests/cluster/slurm.sh up`.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def sweep(runs: int, *settings: str) -> tuple[float, int]:
    """The seconds that it took, and the jobs that it submitted."""
    with tempfile.TemporaryDirectory() as folder:
        argv = [sys.executable, "-m", "snakesweep", "sweep", "-P", "n", "1", str(runs)]
        argv += ["--budget", "10", "--profile", "slurm", "--config", "order=table", *settings]
        began = time.monotonic()
        command = ["sh", "-c", "sleep 0.2", "{n}"]
        subprocess.run([*argv, "--", *command], cwd=folder, check=True, capture_output=True)
        seconds, round_ = time.monotonic() - began, Path(folder, "sweeps/latest")
        assert (round_ / "results.csv").read_text().count(",ok\n") == runs
        return seconds, len((round_ / ".submitted.jsonl").read_text().splitlines())


def main() -> None:
    parser = argparse.ArgumentParser(description=(__doc__ or "").splitlines()[0])
    parser.add_argument("--runs", type=int, default=500)
    parser.add_argument("--unpacked-runs", type=int, help="default: as --runs")
    options = parser.parse_args()
    for runs, settings in (
        (options.runs, ["pack=10m"]),
        (options.unpacked_runs or options.runs, []),
    ):
        seconds, jobs = sweep(runs, *settings)
        print(
            f"{runs} runs, {' '.join(settings) or 'no pack'}: {seconds:.0f} s, {jobs} jobs",
            flush=True,
        )


if __name__ == "__main__":
    main()
