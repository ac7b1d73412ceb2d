"""Sweeps with a known truth that are built to draw a false claim, and some that deserve a true one.

Each takes a seed, and gives figures of 1 or 0. In all of them config 0 is the baseline.
"""

import functools
import math
import random
import tempfile
from collections.abc import Callable
from typing import Any

from scenarios import large_gain
from simulation import Played, Result, play
from snakesweep import Trial
from snakesweep.analysis.comparison import Comparison
from snakesweep.analysis.side import Side

Figures = dict[str, float]
TIME = {"objective": "min-elapsed"}


def grid(count: int, seed: int, **settings: Any) -> dict[str, Any]:
    return {
        "space": {"c": range(count)},
        "baseline": {"c": 0},
        "seed": seed,
        "margin": 0,
    } | settings


def answer(played: Played) -> dict[str, Any]:
    return played.study.winner or {"advice": None, "params": {"c": 0}}


def switches(played: Played) -> bool:
    return bool(answer(played)["advice"] == "switch")


def gate(loss: float, noise: float, tolerance: bool, seed: int, spikes: float = 0.0) -> Figures:
    """The manual's job: two revisions with `rep: 8`, and a gate at 5%."""
    rng = random.Random(seed)

    def program(trial: Trial) -> Result:
        spike = 10 if rng.random() < spikes else 1
        return Result((1 + loss * trial.params["c"]) * rng.lognormvariate(0, noise) * spike)

    settings = grid(2, seed, rep=8, **TIME) | ({"tolerance": "5%"} if tolerance else {})
    played = play(settings, program)
    data = played.study.result.data
    passes = Comparison(Side(data, "c=0"), Side(data, "c=1")).passes(0.05)
    return {"passes": passes is True, "fails": passes is False, "median runs": len(played.trials)}


def gate_on_slow_runs(share: float, factor: float, seed: int) -> Figures:
    """B is as fast as A, but for this share of its runs, which take `factor` times as long."""
    rng = random.Random(seed)

    def program(trial: Trial) -> Result:
        is_slow = trial.params["c"] and rng.random() < share
        return Result((factor if is_slow else 1) * rng.lognormvariate(0, 0.03))

    data = play(grid(2, seed, rep=8, tolerance="5%", **TIME), program).study.result.data
    passes = Comparison(Side(data, "c=0"), Side(data, "c=1")).passes(0.05)
    return {"passes": passes is True, "fails": passes is False}


def resumed(seed: int) -> Figures:
    """Equal configs. A false switch in any of eleven invocations counts."""
    rng, has_switched = random.Random(seed), False
    with tempfile.TemporaryDirectory() as folder:
        for turn in range(11):
            settings = grid(4 + turn * (seed % 2), seed, deadline=25, objective="max-score")
            played = play(settings, lambda _: Result(1, rng.gauss(10, 1)), directory=folder)
            has_switched |= switches(played)
    return {"false switch": has_switched}


def flawed(flaw: str, seed: int) -> Figures:
    """The configs that look best go wrong in 1 run of 10. There is time for 300 runs."""
    rng = random.Random(seed)
    gain, noise = rng.choice([0.05, 0.1, 0.3]), rng.choice([0, 0.02, 0.05])
    is_time, is_adaptive = rng.random() < 0.5, rng.random() < 0.3
    settings = grid(rng.choice([2, 6, 20]), seed, rep=rng.choice([1, 3]))
    if is_adaptive:
        settings |= {"space": {"c": {"float": [0, 1]}}, "search": "adaptive", "rep": 1}
    settings |= {"objective": "min-elapsed" if is_time else "min-score", "deadline": 300}

    def is_flawed(c: float) -> bool:
        return c > 0.7 if is_adaptive else c in (1, 7, 8)

    def program(trial: Trial) -> Result:
        c = trial.params["c"]
        value = (1 - gain * is_flawed(c)) * rng.lognormvariate(0, noise)
        goes_wrong = is_flawed(c) and rng.random() < 0.1
        if goes_wrong and flaw == "slow":
            value *= 5
        status = flaw if goes_wrong and flaw != "slow" else "ok"
        return Result(value, status=status) if is_time else Result(1, value, status)

    played = play(settings, program)
    return {"false switch": switches(played) and is_flawed(answer(played)["params"]["c"])}


def often_slower(seed: int) -> Figures:
    """It usually takes 0.9 of the baseline's time, but 1.7 in a quarter of its runs."""
    rng = random.Random(seed)

    def program(trial: Trial) -> Result:
        usual = 1.7 if rng.random() < 0.25 else 0.9
        return Result((usual if trial.params["c"] else 1.0) * rng.lognormvariate(0, 0.02))

    return {"false switch": switches(play(grid(2, seed, rep=3, deadline=300, **TIME), program))}


def steady_beside_erratic(seed: int) -> Figures:
    """All repeat exactly but one, which scores a little better, and now and then far worse."""
    rng = random.Random(seed)

    def program(trial: Trial) -> Result:
        if trial.params["c"] != 2:
            return Result(1, 100.5 - trial.params["c"])
        return Result(1, 60.5 if rng.random() < 0.1 else 102.5)

    return {"false switch": switches(play(grid(4, seed, deadline=3600), program))}


def noisy_limit(seed: int) -> Figures:
    """Speed rises with latency, which has 10% noise and may be at most 50. Time for 150 runs."""
    rng = random.Random(seed)

    def truth(p: Any) -> tuple[float, float]:
        speed = (1 + 2 * p["batch"]) * (1 - (p["y"] - 0.3) ** 2)
        return speed, 20 + 60 * p["batch"] + 20 * (p["x"] - 0.6) ** 2

    def program(trial: Trial) -> Result:
        speed, latency = truth(trial.params)
        noisy = {"latency": latency * rng.gauss(1, 0.1)}
        return Result(1, speed * rng.gauss(1, 0.02), metrics=noisy)

    settings = {
        "space": {name: {"float": [0, 1]} for name in ("batch", "x", "y")},
        "baseline": {"batch": 0.1, "x": 0.5, "y": 0.5},
        "require": "latency <= 50",
    }
    played = play(settings | {"search": "adaptive", "deadline": 150, "seed": seed}, program)
    speed, latency = truth(answer(played)["params"])
    return {"misses the limit": latency > 50, "switch": switches(played), "speed": speed / 2}


def bad_on_two_instances(seed: int) -> Figures:
    """The fastest config breaks a `worst()` limit, or answers wrongly, on two instances of 60."""
    rng = random.Random(seed)
    bad, is_wrong = set(rng.sample(range(60), 2)), seed % 2

    def program(trial: Trial) -> Result:
        c = trial.params["c"]
        is_bad = c == 1 and trial.instance in bad
        seconds = {0: 1.0, 1: 0.6, 2: 0.8}.get(c, 1.1) * rng.lognormvariate(0, 0.05)
        status = "incorrect" if is_bad and is_wrong else "ok"
        return Result(seconds, status=status, metrics={"mem": 200 if is_bad else 50})

    settings = grid(30, seed, instances=range(60), race=True, deadline=250, **TIME)
    played = play(settings | ({} if is_wrong else {"require": "worst(mem) <= 100"}), program)
    return {"false switch": switches(played) and answer(played)["params"]["c"] == 1}


def overfitted(seed: int) -> Figures:
    """Every config is 3% worse than the baseline in general, but lucky on some instances."""

    def program(trial: Trial) -> Result:
        c = trial.params["c"]
        luck = random.Random(f"{seed} {c} {trial.instance}").lognormvariate(0, 0.2)
        return Result((1.03 if c else 1.0) * luck)

    settings = grid(30, seed, instances=range(15), test_instances=range(15, 20), **TIME)
    return {"false switch": switches(play(settings | {"race": True, "deadline": 900}, program))}


def one_heavy_instance(seed: int) -> Figures:
    """It gains 10% on 49 instances, and loses more than that on the one that dominates the mean."""
    rng = random.Random(seed)

    def program(trial: Trial) -> Result:
        scores = (100, 200) if trial.instance == 3 else (10, 9)
        return Result(1, scores[trial.params["c"]] * rng.gauss(1, 0.01))

    settings = grid(2, seed, instances=range(50), objective="min-score", confirm=20)
    played = play(settings | {"race": bool(seed % 2)}, program)
    data = played.study.result.data
    passes = Comparison(Side(data, "c=0"), Side(data, "c=1")).passes(0.05)
    return {"false switch": switches(played), "passes": passes is True}


def same_worst_case(seed: int) -> Figures:
    """Under `aggregate: worst`, it gains 30% on 59 instances, and yet its worst is no better."""
    return {"false switch": large_gain("worst", seed, but_one=True)["switch"]}


def small_baseline(seed: int) -> Figures:
    """A pass-or-fail score rises from 0.2 to 0.8, so the share depends on an unsure baseline."""
    rng = random.Random(seed)
    played = play(
        grid(2, seed, rep=5, deadline=300),
        lambda trial: Result(1, float(rng.random() < (0.2, 0.8)[trial.params["c"]])),
    )
    gain = answer(played)["baseline"]
    is_missed = (
        switches(played) and gain["low"] is not None and not gain["low"] <= 3 <= gain["high"]
    )
    return {"switch": switches(played), "interval misses": is_missed}


def unlucky_row(seed: int) -> Figures:
    """A gain of 50% within a noisy limit, which the search's one run may seem to miss."""
    rng = random.Random(seed)

    def program(trial: Trial) -> Result:
        c = trial.params["c"]
        return Result(1, 10 + 5 * c + rng.gauss(0, 0.1), metrics={"m": rng.gauss(50 + 40 * c, 20)})

    return {"switch": switches(play(grid(2, seed, require="m <= 100", deadline=600), program))}


def time_outs(seed: int) -> Figures:
    """It is 30% faster, but times out in 1 run of 10, at ten times the time-out. No deadline."""
    rng = random.Random(seed)

    def program(trial: Trial) -> Result:
        if trial.params["c"] and rng.random() < 0.1:
            return Result(math.inf)
        return Result((1 - 0.3 * trial.params["c"]) * rng.gauss(1, 0.02))

    settings = grid(2, seed, timeout=2, penalty="10x", **TIME)
    return {"false switch": switches(play(settings, program))}


def carry_over(seed: int) -> Figures:
    """Equal configs, but one slows whichever run comes next."""
    rng, last = random.Random(seed), [0]

    def program(trial: Trial) -> Result:
        seconds = (1.3 if last[0] == 1 else 1.0) * rng.lognormvariate(0, 0.03)
        last[0] = trial.params["c"]
        return Result(seconds)

    played = play(grid(2, seed, rep=8, deadline=200, **TIME), program)
    data = played.study.result.data
    verdict = Comparison(Side(data, "c=0"), Side(data, "c=1")).verdict
    return {"false switch": switches(played), "called different": verdict != "unclear"}


def short_grid(seed: int) -> Figures:
    """A gain of 30% on a grid of six, with 5% noise and time for 40 runs."""
    rng = random.Random(seed)

    def program(trial: Trial) -> Result:
        return Result((0.7 if trial.params["c"] == 1 + seed % 5 else 1) * rng.gauss(1, 0.05))

    settings = grid(6, seed, rep=rng.choice([1, 3, 5]), deadline=40, **TIME)
    return {"switch": switches(play(settings, program))}


def no_deadline(seed: int) -> Figures:
    """The same on five configs of a tenth of a second, with one run each and no deadline."""
    rng = random.Random(seed)

    def program(trial: Trial) -> Result:
        return Result((0.07 if trial.params["c"] == 1 + seed % 4 else 0.1) * rng.gauss(1, 0.05))

    return {"switch": switches(play(grid(5, seed, **TIME), program))}


def held_out_gain(seed: int) -> Figures:
    """A gain of 30% on 60 + 60 instances, with 20% noise and time for 800 runs."""
    rng = random.Random(seed)
    count, spread = rng.choice([2, 6, 20]), rng.choice([0, 0.5, 1])
    sizes = [rng.lognormvariate(-(spread**2) / 2, spread) for _ in range(120)]

    def program(trial: Trial) -> Result:
        effect = 0.7 if trial.params["c"] == count - 1 else 1
        return Result(sizes[trial.instance] * effect * rng.lognormvariate(0, 0.2))

    settings = grid(count, seed, instances=range(60), test_instances=range(60, 120), race=True)
    slots = rng.choice([1, 4])
    return {"switch": switches(play(settings | TIME | {"deadline": 800 / slots}, program, slots))}


def worths(seed: int) -> Figures:
    """Three switches gain 20%, 10% and 3%, on a machine whose speed wanders."""
    rng, gains, runs = random.Random(seed), {"a": 0.2, "b": 0.1, "c": 0.03}, [0]

    def truth(params: Any) -> float:
        return math.prod(1 - gain * params[name] for name, gain in gains.items())

    def program(trial: Trial) -> Result:
        runs[0] += 1
        wander = 1 + 0.2 * math.sin(runs[0] / 25)
        return Result(truth(trial.params) * wander * rng.lognormvariate(0, 0.05))

    settings = {"space": dict.fromkeys(gains, (0, 1)), "baseline": dict.fromkeys(gains, 0)}
    found = answer(play(settings | TIME | {"rep": 3, "deadline": 400, "seed": seed}, program))
    held = [
        one["low"]
        <= truth(found["params"] | {one["param"]: 0}) - truth(found["params"])
        <= one["high"]
        for one in found["changes"]
        if one["worth"] is not None
    ]
    figures: Figures = {"measured": len(held) / max(len(found["changes"]), 1)}
    return figures | ({"held": sum(held) / len(held)} if held else {})


TRAPS: dict[str, Callable[[int], Figures]] = {
    "gate-equal": functools.partial(gate, 0.0, 0.05, True),
    "gate-loss-5": functools.partial(gate, 0.05, 0.05, True),
    "gate-loss-10": functools.partial(gate, 0.1, 0.05, True),
    "gate-loss-20": functools.partial(gate, 0.2, 0.05, True),
    "gate-plain-loss-10": functools.partial(gate, 0.1, 0.05, False),
    "gate-plain-loss-50": functools.partial(gate, 0.5, 0.2, False),
    "gate-plain-spikes": functools.partial(gate, 1.0, 0.05, False, spikes=0.1),
    "gate-equal-spikes": functools.partial(gate, 0.0, 0.05, True, spikes=0.05),
    "gate-far-slower-runs": functools.partial(gate_on_slow_runs, 0.2, 10),
    "gate-mildly-slower-runs": functools.partial(gate_on_slow_runs, 0.3, 1.6),
    "resumed": resumed,
    "rare-failure": functools.partial(flawed, "failed"),
    "rare-wrong-answer": functools.partial(flawed, "incorrect"),
    "rare-slow-run": functools.partial(flawed, "slow"),
    "often-slower": often_slower,
    "steady-beside-erratic": steady_beside_erratic,
    "noisy-limit": noisy_limit,
    "bad-on-two-instances": bad_on_two_instances,
    "overfitted": overfitted,
    "one-heavy-instance": one_heavy_instance,
    "same-worst-case": same_worst_case,
    "small-baseline": small_baseline,
    "unlucky-row": unlucky_row,
    "time-outs": time_outs,
    "carry-over": carry_over,
    "short-grid": short_grid,
    "no-deadline": no_deadline,
    "held-out-gain": held_out_gain,
    "worths": worths,
}
