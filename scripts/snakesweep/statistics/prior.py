"""What a model or earlier runs expect of each config, and how that moves its loss."""

from typing import NamedTuple

import numpy as np

from snakesweep.statistics.two_way import Floats

#: A new config is expected to be like this many before it.
_RECENT = 20


class Prior(NamedTuple):
    """What is expected of the first configs of a table, from other runs than those in it."""

    #: `Ranking.loss` times `Ranking.scale`, and the number of runs that this is worth.
    loss: Floats
    runs: Floats
    by_ratio: bool


def for_newcomers(prior: Prior, size: int) -> Prior:
    """Without a prior of its own, a new config would lead by one lucky run."""
    last = np.flatnonzero(prior.runs)[-_RECENT:]
    if not len(last):
        return prior
    known, new = last[-1] + 1, np.ones(size - last[-1] - 1)
    loss = np.r_[prior.loss[:known], np.median(prior.loss[last]) * new]
    return Prior(loss, np.r_[prior.runs[:known], np.median(prior.runs[last]) * new], prior.by_ratio)


def for_every_row(prior: Prior | None, by_ratio: bool, size: int) -> tuple[Floats, Floats] | None:
    """The prior's loss and runs for every row, if it is on this scale."""
    if prior is None or prior.by_ratio != by_ratio:
        return None
    loss, runs = np.zeros(size), np.zeros(size)
    loss[: len(prior.loss)], runs[: len(prior.runs)] = prior.loss, prior.runs
    return loss, runs


def with_prior(
    own: Floats,
    worth: Floats,
    scatter: float,
    prior: Prior | None,
    by_ratio: bool,
    scale: float,
    share: Floats | float,
) -> tuple[Floats, Floats]:
    """The loss, and the runs that the prior has added. It counts for less where it is refuted."""
    if not (expected := for_every_row(prior, by_ratio, len(own))):
        return own, np.zeros(len(own))
    gaps, runs = own - expected[0] / scale, expected[1] * share
    if not (is_known := np.isfinite(gaps) & (runs > 0)).any():
        return own, np.zeros(len(own))
    gaps = np.where(is_known, gaps - np.median(gaps[is_known]), 0)
    chance = 4 * scatter**2 * (1 / np.maximum(worth, 1) + 1 / np.maximum(runs, 1e-300))
    runs = np.where(is_known, runs * np.minimum(chance / (gaps**2 + 1e-300), 1), 0)
    return own - gaps * runs / (np.maximum(worth, 1) + runs), runs
