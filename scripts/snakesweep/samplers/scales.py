"""How much each feature matters, judged by the marginal likelihood of a Gaussian process.

scikit-learn's optimiser has no prior, and no kernel that mixes metrics. It overfits a few dozen
results, and takes seconds for a few hundred.
"""

import numpy as np
from scipy import linalg, optimize
from scipy.spatial.distance import squareform

from snakesweep.space.parameter import Floats

JITTER = 1e-6
#: The variance of a level common to all points. A search sees mostly good ones, so the mean of
#: its results is no guide to the rest of the space.
LEVEL = 1.0
_ITERATIONS = 8


def fit_scales(
    distances: Floats, y: Floats, prior: Floats, spreads: Floats, start: Floats
) -> Floats:
    """The logarithms of each feature's weight, of the signal's variance and of the noise's.

    `distances` has a row for each feature, as from `pdist`. The kernel is the exponential of minus
    their weighted sum, and each logarithm has a normal prior, with the mean `prior` and the
    deviation `spreads`.
    """
    identity = np.eye(len(y))

    def loss(logs: Floats) -> tuple[float, Floats]:
        *_, signal, noise = values = np.exp(logs)
        pairs = np.exp(-values[:-2] @ distances)
        kernel = squareform(pairs) + identity
        factor = linalg.cholesky(
            signal * kernel + LEVEL + (noise + JITTER) * identity, lower=True, check_finite=False
        )
        half, _ = linalg.lapack.dtrtri(factor, lower=True)
        inverse = half.T @ half
        weights = inverse @ y
        slack = inverse - np.outer(weights, weights)
        by_feature = -2 * signal * (distances @ (squareform(slack, checks=False) * pairs))
        slope = values * np.r_[by_feature, (slack * kernel).sum(), np.trace(slack)] / 2
        misfit = y @ weights / 2 + np.log(np.diag(factor)).sum()
        return misfit + (((logs - prior) / spreads) ** 2).sum() / 2, slope + (
            logs - prior
        ) / spreads**2

    bounds = [(-12, 6)] * len(prior)
    options = {"maxiter": _ITERATIONS, "maxfun": 2 * _ITERATIONS}
    return np.asarray(optimize.minimize(loss, start, jac=True, bounds=bounds, options=options).x)
