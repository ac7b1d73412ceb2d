"""The points that no other beats on every objective."""

import numpy as np
from numpy.typing import NDArray


def front(losses: NDArray[np.float64]) -> list[int]:
    """Row numbers, by the first column. Smaller is better, and of equal rows all are kept."""
    left, kept = np.lexsort(losses.T[::-1]), []
    while len(left):
        same = (losses[left] == losses[left[0]]).all(axis=1)
        kept += left[same].tolist()
        left = left[(losses[left] < losses[left[0]]).any(axis=1)]
    return kept
