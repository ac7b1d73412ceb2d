"""Replay an exhaustively measured table through a study, on a simulated clock.

    python benchmarks/replay.py TABLE.csv [--seeds N] [--share F] [--slots N] [--only NAME] [--json]

The table has a column per parameter, then `time` (empty for a config that failed), then
optionally `times` (single repetitions, separated by spaces). docs/benchmarks.md has the rules.
"""

import argparse
import contextlib
import functools
import json
import math
import statistics
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

import peer_kernel_tuner
import peer_smac
import peer_tpe
from instance_table import OutOfTime
from simulation import play
from timing_table import MEDIAN_SECONDS, MEDIANS, REPETITIONS, Meter, Table

#: From the table, the seed and the share of the time, to the ratio.
Method = Callable[[Table, int, float], float]


def replay(
    table: Table, seed: int, share: float = 1.0, slots: int = 1, search: str = "adaptive"
) -> float:
    """The winner's time over the optimum. The slots share the time allowed."""
    settings: dict[str, object] = {"objective": "min-elapsed", "rep": REPETITIONS, "seed": seed}
    settings |= {"search": search, "elapse": share * MEDIANS * MEDIAN_SECONDS / slots}
    if search == "random":
        settings["samples"] = len(table.times)
    rng = np.random.default_rng([seed, 1])
    played = play(settings, lambda t: table.measure(table.row(t.params), rng), slots, space=table)
    return _ratio(table, table.winner(played.study))


def _ratio(table: Table, row: int | None) -> float:
    """With no winner, the slowest config's."""
    found = np.nanmax(table.times) if row is None else table.times[row]
    return float(found / np.nanmin(table.times))


def _peer(search: Callable[[Meter, int], None]) -> Method:
    def method(table: Table, seed: int, share: float) -> float:
        meter = Meter(table, share, seed)
        with contextlib.suppress(OutOfTime):
            search(meter, seed)
        return _ratio(table, meter.best)

    return method


def _installed(slots: int = 1) -> dict[str, Method]:
    methods: dict[str, Method] = {
        name: functools.partial(replay, slots=slots, search=name) for name in ("adaptive", "random")
    }
    for name, peer in (("tpe", peer_tpe), ("smac", peer_smac), ("kernel_tuner", peer_kernel_tuner)):
        if peer.available():
            methods[name] = _peer(peer.search)
    for name in peer_kernel_tuner.STRATEGIES if peer_kernel_tuner.available() else ():
        search = functools.partial(peer_kernel_tuner.search, strategy=name)
        methods[f"kernel_tuner:{name}"] = _peer(search)
    return methods


def main(argv: Sequence[str] | None = None) -> None:
    methods = _installed()
    parser = argparse.ArgumentParser(description=(__doc__ or "").splitlines()[0])
    parser.add_argument("table", type=Path)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--share", type=float, default=1.0, help="of the standard time allowed")
    parser.add_argument("--slots", type=int, default=1, help="for ours; the peers have one")
    usual = [name for name in methods if ":" not in name]
    parser.add_argument("--only", nargs="+", choices=methods, default=usual)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args(argv)
    table, methods = Table(options.table), _installed(options.slots)
    results = {}
    for name in options.only:
        ratios = [methods[name](table, seed, options.share) for seed in range(options.seeds)]
        mean, median = statistics.fmean(ratios), statistics.median(ratios)
        error = statistics.pstdev(ratios) / math.sqrt(max(len(ratios) - 1, 1))
        results[name] = {"mean_ratio": mean, "standard_error": error, "median_ratio": median}
        if not options.json:
            print(
                f"{name:12} mean ratio {mean:.3f} ± {error:.3f}   median {median:.3f}", flush=True
            )
    if options.json:
        print(json.dumps(results))


if __name__ == "__main__":
    main()
