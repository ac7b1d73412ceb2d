"""SciPy's distributions, imported on first use.

Without SciPy, or with no degree of freedom, nothing can be shown: quantiles are infinite and
tails are 1.
"""

import functools
import importlib
import math


@functools.cache
def load() -> bool:
    """Import `scipy.special`, which is much quicker than `scipy.stats`. False if it is missing."""
    try:
        importlib.import_module("scipy.special")
    except ImportError:
        return False
    return True


@functools.lru_cache(maxsize=4096)
def t_quantile(probability: float, freedom: float) -> float:
    """The value that Student's t stays below with this probability."""
    if freedom <= 0 or not load():
        return math.copysign(math.inf, probability - 0.5)
    from scipy import special

    return float(special.stdtrit(freedom, probability))


def t_tail(t: float, freedom: float) -> float:
    """P(T > t): one-sided."""
    if freedom <= 0 or not load():
        return 1.0
    from scipy import special

    return float(special.stdtr(freedom, -t))


def f_tail(ratio: float, freedom: float, error_freedom: float) -> float:
    """P(F > ratio)."""
    if math.isinf(error_freedom):
        return chi2_tail(ratio * freedom, freedom)
    if min(ratio, freedom, error_freedom) <= 0 or not load():
        return 1.0
    from scipy import special

    return float(special.fdtrc(freedom, error_freedom, ratio))


def chi2_tail(value: float, freedom: float) -> float:
    """P(chi² > value)."""
    if min(value, freedom) <= 0 or not load():
        return 1.0
    from scipy import special

    return float(special.chdtrc(freedom, value))
