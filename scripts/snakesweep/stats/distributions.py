"""SciPy's distributions, imported on first use, as that takes a while.

With no degree of freedom nothing can be shown: quantiles are infinite and tails are 1.
"""

import functools
import importlib
import math
from types import ModuleType


def load() -> ModuleType:
    """`scipy.special`, which is much quicker to import than `scipy.stats`."""
    return importlib.import_module("scipy.special")


@functools.lru_cache(maxsize=4096)
def t_quantile(probability: float, freedom: float) -> float:
    """The value that Student's t stays below with this probability."""
    if freedom <= 0:
        return math.copysign(math.inf, probability - 0.5)
    return float(load().stdtrit(freedom, probability))


def t_tail(t: float, freedom: float) -> float:
    """P(T > t): one-sided."""
    return float(load().stdtr(freedom, -t)) if freedom > 0 else 1.0


def f_tail(ratio: float, freedom: float, error_freedom: float) -> float:
    """P(F > ratio)."""
    if math.isinf(error_freedom):
        return chi2_tail(ratio * freedom, freedom)
    if min(ratio, freedom, error_freedom) <= 0:
        return 1.0
    return float(load().fdtrc(freedom, error_freedom, ratio))


def chi2_tail(value: float, freedom: float) -> float:
    """P(chi² > value)."""
    return float(load().chdtrc(freedom, value)) if min(value, freedom) > 0 else 1.0
