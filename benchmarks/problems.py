"""Search problems with a known truth. A loss is lower for a better config, and 1 at the baseline.

A name is a kind and its arguments, such as bbob:8:10. `bbob` and `noisy` need the package ioh, and
`gcc` needs Debian's zlib1g-dev.
"""

import functools
import math
import random
import re
import subprocess
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from snakesweep.stats.pareto import front

Params = Mapping[str, Any]


@dataclass(frozen=True)
class Problem:
    space: dict[str, Any]
    baseline: dict[str, Any] | None
    #: NaN for a config that fails.
    loss: Callable[[Params], float]
    #: The sigma of the log-normal noise on each run.
    noise: float = 0.0
    #: With instances: the seconds of a config on each. The budget is then seconds, not runs.
    seconds: Callable[[Params, int], float] | None = None
    metrics: Callable[[Params], dict[str, float]] = lambda params: {}
    settings: dict[str, Any] = field(default_factory=dict)
    #: For a trade-off: the loss of all the configs tried, in place of the winner's.
    of_all: Callable[[Sequence[Params]], float] | None = None
    #: With levels of fidelity: the loss that a run at one of them gives.
    at_level: Callable[[Params, int], float] | None = None


def floats(count: int, low: float, high: float) -> dict[str, Any]:
    return {f"x{axis}": {"float": [low, high]} for axis in range(count)}


def bbob(function: int, size: int, instance: int = 1) -> Problem:
    """The gap to a BBOB function's optimum, as a share of the gap at the centre."""
    import ioh

    f, space = ioh.get_problem(function, instance=instance, dimension=size), floats(size, -5, 5)
    at_centre = f([0] * size) - f.optimum.y
    return Problem(
        space,
        dict.fromkeys(space, 0),
        lambda p: float(f([p[name] for name in space]) - f.optimum.y) / at_centre,
    )


def noisy(function: int, size: int, instance: int = 1) -> Problem:
    """The same as a time that can at best be halved, with 5% noise."""
    exact = bbob(function, size, instance)
    return replace(exact, loss=lambda params: (1 + exact.loss(params)) / 2, noise=0.05)


def bowl(size: int, percent: int = 0) -> Problem:
    """A time that can at best be halved, with this much noise. It needs no library."""
    space, ideal = floats(size, -5, 5), np.random.default_rng(size).uniform(-4, 4, size)

    def loss(params: Params) -> float:
        gaps = ideal - [params[name] for name in space]
        return float(1 + gaps @ gaps / (ideal @ ideal)) / 2

    return Problem(space, dict.fromkeys(space, 0), loss, percent / 100)


def defaults(seed: int, count: int = 100) -> Problem:
    """Good defaults: 8 parameters can gain 5% each, 30 only harm, the rest do nothing."""
    rng = np.random.default_rng(seed)
    role = rng.permutation(count)
    usual = rng.uniform(0.2, 0.8, count).round(2)
    ideal = rng.uniform(0, 1, count)
    ideal = np.where(abs(ideal - usual) < 0.25, (usual + 0.5) % 1, ideal)
    harm, is_switch = rng.lognormal(-2.5, 1, count), np.arange(count) % 2 == 0
    names = [f"p{axis}" for axis in range(count)]

    def loss(params: Params) -> float:
        x = np.array(
            [
                params[name] == "on" if switch else params[name]
                for name, switch in zip(names, is_switch, strict=True)
            ],
            dtype=float,
        )
        gained = np.where(is_switch, x, 1 - ((x - ideal) / (usual - ideal)) ** 2)
        harmed = harm * np.where(is_switch, x, 4 * (x - usual) ** 2)
        return math.exp(
            math.log(0.95) * gained[role < 8].sum() + harmed[(role >= 8) & (role < 38)].sum()
        )

    space = {
        name: ["off", "on"] if is_switch[axis] else {"float": [0, 1]}
        for axis, name in enumerate(names)
    }
    return Problem(
        space,
        {name: "off" if is_switch[axis] else float(usual[axis]) for axis, name in enumerate(names)},
        loss,
        0.02,
    )


def _luck(problem: Problem, params: Params, instance: int) -> random.Random:
    return random.Random(f"{instance} {[str(params[name])[:6] for name in problem.space]}")


def solver(seed: int, count: int = 40) -> Problem:
    """`defaults` on 200 instances of many sizes. Any change also reshuffles its luck on each."""
    plain, sizes = defaults(seed, count), np.random.default_rng([seed, 2]).lognormal(0, 1, 200)

    def seconds(params: Params, instance: int) -> float:
        luck = _luck(plain, params, instance)
        return float(sizes[instance]) * plain.loss(params) * luck.lognormvariate(0, 0.4)

    return replace(
        plain, noise=0.0, seconds=seconds, settings={"instances": range(200), "timeout": 60}
    )


def lucky(seed: int, count: int = 40) -> Problem:
    """`solver`, but half of its instances are like satisfiable formulas: quick and erratic, and
    each helped or hurt by the parameters in a way of its own. Some changes also cost tenfold."""
    plain, rng = defaults(seed, count), np.random.default_rng([seed, 3])
    is_erratic = np.arange(200) % 2 == 0
    sizes = rng.lognormal(0, 0.6, 200) * np.where(is_erratic, 0.3, 1.5)
    likes = rng.normal(size=(200, count)) * np.where(is_erratic, 0.2, 0.03)[:, None]
    ruinous, usual = rng.choice(range(0, count, 2), 2, replace=False), plain.baseline or {}

    def factors(params: Params) -> Any:
        x = np.array([params[n] == "on" if v == "off" else params[n] - v for n, v in usual.items()])
        return plain.loss(params) ** 2 * 10 ** x[ruinous].sum() * np.exp(likes @ x)

    def seconds(params: Params, instance: int) -> float:
        luck = _luck(plain, params, instance)
        spread = 0.9 if is_erratic[instance] else 0.15
        return float(sizes[instance] * factors(params)[instance]) * luck.lognormvariate(
            -(spread**2) / 2, spread
        )

    return Problem(
        plain.space,
        plain.baseline,
        lambda params: float(sizes @ factors(params) / sizes.sum()),
        seconds=seconds,
        settings={"instances": range(200), "timeout": 60},
    )


def gcc(program: str) -> Problem:
    """Real: the bytes of code of one of zlib's examples under -Os, with 200 flags to change."""
    examples, scratch = Path("/usr/share/doc/zlib1g-dev/examples"), tempfile.TemporaryDirectory()
    listed = subprocess.check_output(["gcc", "-Os", "-Q", "--help=optimizers"], text=True)
    changes_meaning = re.compile(
        "^no-|short-|pack-|wrapv|trapv|exceptions|single-prec|rtti|handle|nothrow|threadsafe"
        "|strict-enums|live-patch|stack-|unwind|keep-gc"
    )
    flags = re.findall(r"(?m)^\s+-f([\w-]+)\s+\[(enabled|disabled)\]", listed)
    kept = [(flag, state) for flag, state in flags if not changes_meaning.search(flag)][:200]
    baseline = {flag: "on" if state == "enabled" else "off" for flag, state in kept}
    subprocess.run(
        ["gcc", "-E", "-P", f"-I{examples}", examples / f"{program}.c", "-o", "x.i"],
        cwd=scratch.name,
        check=True,
    )

    @functools.cache
    def size(*changed: str) -> float:
        words = [f"-f{'no-' * (baseline[flag] == 'on')}{flag}" for flag in changed]
        if subprocess.run(
            ["gcc", "-Os", "-w", *words, "-c", "x.i"], cwd=scratch.name, capture_output=True
        ).returncode:
            return math.nan
        return int(subprocess.check_output(["size", "x.o"], cwd=scratch.name).split()[6])

    space = {flag: ["off", "on"] for flag in baseline}
    return Problem(
        space,
        baseline,
        lambda p: size(*(flag for flag in baseline if p[flag] != baseline[flag])) / size(),
    )


def whole(size: int, top: int = 1000) -> Problem:
    """A bowl on wide ranges of whole numbers. Its loss is not scaled, and it has no baseline."""
    space = {f"n{axis}": {"int": [1, top]} for axis in range(1, size + 1)}
    return Problem(
        space,
        None,
        lambda p: sum((p[f"n{axis}"] / top - axis / 10) ** 2 for axis in range(1, size + 1)),
    )


def corner(size: int) -> Problem:
    """The optimum lies at the ends of half the ranges."""
    space = floats(size, 0, 1)

    def gap(params: Params) -> float:
        return float(
            sum(
                x if axis % 4 == 0 else 1 - x if axis % 4 == 2 else 4 * (x - 0.2) ** 2
                for axis, x in enumerate(params.values())
            )
        )

    centre = dict.fromkeys(space, 0.5)
    return Problem(space, centre, lambda params: gap(params) / gap(centre))


def limit(size: int) -> Problem:
    """A slope, under a limit that is a ball. The loss is the gap to the best point within it."""
    space, radius = floats(size, -1, 1), 0.3 * math.sqrt(size)

    def metrics(params: Params) -> dict[str, float]:
        return {"reach": math.hypot(*params.values()) / radius}

    settings = {"require": ["reach <= 1"]}
    return Problem(
        space,
        dict.fromkeys(space, 0),
        lambda p: 1 - sum(p.values()) / (0.3 * size),
        metrics=metrics,
        settings=settings,
    )


def tradeoff(size: int, power: int = 5) -> Problem:
    """x0 against g(1 - (x0/g)^(power/10)). The loss is the share of the hypervolume missed."""

    def other(params: Params) -> float:
        first, *rest = params.values()
        g = 1 + 9 * sum((x - 0.3) ** 2 for x in rest)
        return float(g * (1 - (first / g) ** (power / 10)))

    def missed(tried: Sequence[Params]) -> float:
        points = np.minimum([[params["x0"], other(params)] for params in tried], 1.1)
        best = points[front(points)]
        found = np.diff(np.r_[best[:, 0], 1.1]) @ (1.1 - best[:, 1])
        return float(1 - found / (0.21 + 10 / (10 + power)))

    settings = {"tradeoff": ["min-score", "min:other"]}
    return Problem(
        floats(size, 0, 1),
        None,
        lambda p: p["x0"],
        metrics=lambda p: {"other": other(p)},
        settings=settings,
        of_all=missed,
    )


def mixed(seed: int) -> Problem:
    """Three methods with settings of their own, a region that fails, and 2% noise. At best 0.4."""
    ideal = np.random.default_rng(seed).uniform(0.15, 0.85, 6)
    space: dict[str, Any] = {
        "method": ["a", "b", "c"],
        "rate": {"log": [1e-5, 1]},
        "depth": {"int": [1, 64]},
    }
    space |= {"block": {"pow2": [1, 1024]}, "cache": ["off", "on"]}
    space |= {f"{name}_weight": {"float": [0, 1], "when": f"method == '{name}'"} for name in "bc"}

    def raw(p: Params) -> float:
        if p["rate"] > 0.1 and p["depth"] > 20:
            return math.nan
        gaps = [
            (math.log10(p["rate"]) / 5 + 1 - 0.8 * ideal[0]),
            p["depth"] / 64 - ideal[1],
            round(math.log2(p["block"]) - 10 * ideal[2]) / 10,
        ]
        own = {
            "a": 0.3,
            "b": 0.1 + (p.get("b_weight", 0) - ideal[3]) ** 2,
            "c": 4 * (p.get("c_weight", 0) - ideal[4]) ** 2,
        }
        return float(
            2 * sum(gap**2 for gap in gaps)
            + own[p["method"]]
            + 0.1 * ((p["cache"] == "on") != (p["method"] == "c"))
        )

    baseline = {"method": "a", "rate": 1e-5, "depth": 1, "block": 1024, "cache": "on"}
    return Problem(space, baseline, lambda params: 0.4 + 0.6 * raw(params) / raw(baseline), 0.02)


KINDS: list[Callable[..., Problem]] = [
    bbob,
    noisy,
    bowl,
    defaults,
    solver,
    lucky,
    gcc,
    whole,
    corner,
    limit,
    tradeoff,
    mixed,
]


@functools.cache
def named(name: str) -> Problem:
    kind, *arguments = name.split(":")
    make = {one.__name__: one for one in KINDS}[kind]
    return make(*(int(text) if text.isdecimal() else text for text in arguments))
