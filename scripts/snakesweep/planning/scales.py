"""How much each feature group matters, judged by the marginal likelihood of a Gaussian process.

scikit-learn's optimiser would give every one-hot column a scale of its own, with no prior. That
overfits a few dozen results, and takes seconds for a few hundred.
"""

from collections.abc import Sequence

import numpy as np
from scipy import linalg, optimize
from scipy.spatial.distance import cdist

from snakesweep.space.parameter import Floats

JITTER = 1e-6
_ITERATIONS = 12


def fit_scales(groups: Sequence[Floats], y: Floats, prior: Floats, start: Floats) -> Floats:
    """The logarithms of each group's weight, of the signal's variance and of the noise's.

    The kernel is Matérn 3/2, and each logarithm has a standard normal prior around `prior`.
    """
    count = len(y)
    distances = np.array([cdist(group, group, "sqeuclidean").ravel() for group in groups])

    def loss(logs: Floats) -> tuple[float, Floats]:
        *_, signal, noise = values = np.exp(logs)
        reach = np.sqrt(3 * values[:-2] @ distances).reshape(count, count)
        decay = np.exp(-reach)
        kernel = (1 + reach) * decay
        factor = linalg.cho_factor(signal * kernel + (noise + JITTER) * np.eye(count), lower=True)
        inverse = linalg.cho_solve(factor, np.eye(count))
        weights = inverse @ y
        slack = inverse - np.outer(weights, weights)
        by_group = -1.5 * signal * (distances @ (slack * decay).ravel())
        slope = values * np.r_[by_group, (slack * kernel).sum(), np.trace(slack)] / 2
        misfit = y @ weights / 2 + np.log(np.diag(factor[0])).sum()
        return misfit + ((logs - prior) ** 2).sum() / 2, slope + logs - prior

    bounds = [(-9, 6)] * len(prior)
    options = {"maxiter": _ITERATIONS, "maxfun": 2 * _ITERATIONS}
    return np.asarray(optimize.minimize(loss, start, jac=True, bounds=bounds, options=options).x)
