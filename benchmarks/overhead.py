"""How much of the user's time and memory a sweep takes for itself.

    python benchmarks/overhead.py [cost] [scale] [start] [slots] [fill] [timing] [memory]
                                  [instances]

With no name, all run. Leave the machine otherwise idle. `cost` and `timing` need hyperfine.
"""

import itertools
import json
import math
import random
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

from harness import SNAKEMAKE, runs, scratch, sweep, timed, write_table
from snakesweep import Study

BARE = """
rule all:
    input: expand("out/{n}", n=range(config["jobs"]))
rule one:
    output: touch("out/{n}")
    shell: "true"
"""


def trivial_args(count: int) -> list[str]:
    """Five axes, so that the reports have their usual work to do."""
    points = itertools.islice(itertools.product(range(10), repeat=5), count)
    return [" ".join(f"--{name} {v}" for name, v in zip("abcde", p, strict=True)) for p in points]


def bare_seconds(jobs: int) -> float:
    with scratch() as folder:
        (folder / "Snakefile").write_text(BARE)
        command = [SNAKEMAKE, "--cores", "1", "--scheduler", "greedy", "--config", f"jobs={jobs}"]
        return timed([*command, "--max-jobs-per-timespan", "1000000/1s"], folder).seconds


def own_start_up() -> float:
    """Snakemake from start to exit, with no job to run."""
    with scratch() as folder:
        (folder / "Snakefile").write_text("rule all:\n    input: []\n")
        command = [SNAKEMAKE, "--cores", "1", "--scheduler", "greedy", "--dry-run"]
        return statistics.median(timed(command, folder).seconds for _ in range(5))


def own_first_job() -> float:
    """Snakemake from its start to its first job."""
    waits = []
    for _ in range(5):
        with scratch() as folder:
            (folder / "Snakefile").write_text('rule one:\n    shell: "date +%s.%N > began"\n')
            began = timed([SNAKEMAKE, "--cores", "1", "--scheduler", "greedy"], folder).began
            waits.append(float((folder / "began").read_text()) - began)
    return statistics.median(waits)


def cost_per_run(folder: Path, count: int) -> tuple[float, float]:
    """Seconds from one run's end to the next one's, on one core; and the peak memory."""
    write_table(folder, trivial_args(count))
    peak = sweep(folder, 1, command="true").peak_mb
    ends = [run["ended"] for run in runs(folder)]
    assert len(ends) == count
    return (max(ends) - min(ends)) / (count - 1), peak


def small_costs() -> list[float]:
    """The cost per run in each of three sweeps of 200 runs."""
    costs = []
    for _ in range(3):
        with scratch() as folder:
            costs.append(cost_per_run(folder, 200)[0])
    return costs


def hyperfine(command: str, count: int) -> float:
    with scratch() as folder:
        timed(["hyperfine", "-N", "-r", str(count), "--export-json", "out.json", command], folder)
        return float(json.loads((folder / "out.json").read_text())["results"][0]["median"])


def cost() -> None:
    bare = statistics.median((bare_seconds(201) - bare_seconds(1)) / 200 for _ in range(3))
    ours = statistics.median(small_costs())
    print(
        f"cost per run: {ours * 1e3:.1f} ms, {ours / bare:.2f} x a bare job ({bare * 1e3:.1f} ms)"
    )
    print(f"hyperfine -N true: {hyperfine('true', 500) * 1e3:.2f} ms")


def scale() -> None:
    """A machine's speed drifts over minutes, so small sweeps run before and after a large one."""
    for count in (2_000, 20_000):
        with scratch() as folder:
            small = small_costs()
            each, peak = cost_per_run(folder, count)
            small += small_costs()
            print(
                f"{count} runs: {each * 1e3:.1f} ms each, {each / statistics.median(small):.2f} x "
                f"the cost at 200 ({min(small) * 1e3:.1f} to {max(small) * 1e3:.1f} ms); "
                f"{peak:.0f} MB"
            )
            again = statistics.median(sweep(folder, 1, command="true").seconds for _ in range(3))
            base = own_start_up()
            print(f"  rerun when complete: start-up ({base:.2f} s) {again - base:+.2f} s")


def instances() -> None:
    """200 configs on 1,000 instances. The last 3 configs run; the others' snapshots are copies."""
    settings = {"command": "true {instance}", "instances": {"range": [1, 1000]}, "order": "table"}
    with scratch() as folder:
        small = small_costs()
        write_table(folder, trivial_args(1))
        sweep(folder, 1, **settings)
        copy_first_config(folder / "sweeps" / "latest", 197)
        write_table(folder, trivial_args(200))
        peak = sweep(folder, 1, **settings).peak_mb
        ends = [run["ended"] for run in runs(folder)]
        small += small_costs()
        each = (ends[-1] - ends[197_000]) / (len(ends) - 197_001)
        reports = [timed([sys.executable, "-m", "snakesweep", "report"], folder) for _ in range(3)]
    fastest, median, slowest = sorted(report.seconds for report in reports)
    print(
        f"{len(ends)} runs on instances: {each * 1e3:.1f} ms each, "
        f"{each / statistics.median(small):.2f} x the cost at 200; {peak:.0f} MB; "
        f"all reports in {median:.1f} s ({fastest:.1f} to {slowest:.1f}) "
        f"and {max(report.peak_mb for report in reports):.0f} MB"
    )


def copy_first_config(round_: Path, count: int) -> None:
    for snapshot in list((round_ / "runs").iterdir()):
        meta = json.loads((snapshot / "meta.json").read_text())
        for number in range(1, count):
            copy = snapshot.with_name(f"{number:03d}{snapshot.name[3:]}")
            copy.mkdir()
            changed = {"name": f"{number:03d}", "run_id": copy.name}
            (copy / "meta.json").write_text(json.dumps(meta | changed))
    write_table(round_, trivial_args(count))


def start() -> None:
    waits = []
    for _ in range(3):
        with scratch() as folder:
            write_table(folder, trivial_args(100_000))
            began = sweep(folder, 1, command="true", budget=1, elapse=10).began
            waits.append(min(run["ended"] - run["wall"] for run in runs(folder)) - began)
    base = own_first_job()
    print(
        f"first of 100,000 rows: start-up ({base:.2f} s) + {statistics.median(waits) - base:.2f} s"
    )


def slots() -> None:
    rng = random.Random(0)
    with scratch() as folder:
        write_table(folder, [f"{rng.lognormvariate(math.log(0.5), 0.8):.3f}" for _ in range(600)])
        sweep(folder, 8, command="sleep")
        done = runs(folder)
    span = max(run["ended"] for run in done) - min(run["ended"] - run["wall"] for run in done)
    print(f"8 slots busy: {sum(run['wall'] for run in done) / (8 * span):.1%}")


def fill() -> None:
    with scratch() as folder:
        write_table(folder, ["1"] * 200)
        took = sweep(folder, 1, command="sleep", cutoff="fill", elapse=60).seconds
        inside = sum(run["wall"] for run in runs(folder))
    print(f"fill: {inside / 60:.1%} of 60 s inside the program; exit after {took:.1f} s")


def timing() -> None:
    with scratch() as folder:
        write_table(folder, ["0.07"], rep=60)
        sweep(folder, 1, command="sleep")
        ours = statistics.median(run["wall"] for run in runs(folder))
    print(
        f"sleep 0.07: {ours * 1e3:.2f} ms; hyperfine -N {hyperfine('sleep 0.07', 60) * 1e3:.2f} ms"
    )


def memory() -> None:
    """The runner is the parent of the program, which reads its high-water mark."""
    script = "head -c $0 /dev/zero; head -c $0 /dev/zero >&2; echo >&2; "
    script += "echo \"#TUNE score=$(awk '/VmHWM/ {print $2}' /proc/$PPID/status)\" >&2"
    peaks = []
    for size in (0, 200_000_000):
        with scratch() as folder:
            write_table(folder, [str(size)], rep=2)
            main = sweep(folder, 1, command=["sh", "-c", script], measure="tune-line").peak_mb
            peaks.append((main, max(run["score"] for run in runs(folder)) / 1024))
    main, runner = (loud - quiet for quiet, loud in zip(*peaks, strict=True))
    print(f"200 MB on each stream adds {runner:.1f} MB to the runner, {main:.1f} MB to Snakemake")


def study() -> None:
    began = time.process_time()
    Study({"space": {"n": range(5000)}}).optimize(lambda trial: trial.params["n"])
    print(f"a study's cost per trial: {(time.process_time() - began) / 5:.2f} ms")


def picks() -> None:
    """Asking and telling together, in an adaptive search."""
    space = {f"p{number}": [0, 1] for number in range(200)}
    search, moments = Study({"space": space, "search": "adaptive", "samples": 3000}), []
    while trial := search.ask():
        search.tell(trial, sum(value / (1 + n) for n, value in enumerate(trial.params.values())))
        moments.append(time.process_time())
    for count in (300, 3000):
        each = (moments[count - 1] - moments[count - 101]) * 10
        print(f"choosing a config of 200 parameters, after {count:,} runs: {each:.0f} ms")


BENCHMARKS: list[Callable[[], None]] = [cost, scale, instances, start, slots, fill, timing, memory]
BENCHMARKS += [study, picks]

if __name__ == "__main__":
    by_name = {benchmark.__name__: benchmark for benchmark in BENCHMARKS}
    if not set(sys.argv[1:]) <= by_name.keys():
        raise SystemExit(__doc__)
    for name in sys.argv[1:] or by_name:
        by_name[name]()
        sys.stdout.flush()
