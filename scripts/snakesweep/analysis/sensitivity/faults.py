"""The values of a parameter with which runs fail, or give wrong answers."""

import itertools

import numpy as np

from snakesweep.analysis.sensitivity.axes import Axis
from snakesweep.analysis.sensitivity.model import RoundModel
from snakesweep.analysis.sensitivity.responses import Flags, Response
from snakesweep.store.files import Json


def fault_json(kind: str, axis: Axis, model: RoundModel, response: Response) -> Json:
    """The model says which values are to blame. The counts are plain counts of configs."""
    rows = model.rows
    is_hit = np.isin(rows, response.rows[response.values == 1])
    rates = model.effect_by_row(axis.name)
    is_blamed = (rates > (rates.min() + rates.max()) / 2) & axis.active[rows]
    if axis.numbers is None:
        codes = np.unique(axis.codes[rows][is_blamed & is_hit])
        is_blamed = np.isin(axis.codes[rows], codes)
        where: Json = {"values": [axis.levels[code] for code in codes]}
    else:
        numbers = axis.numbers[rows]
        ranges = _ranges(numbers, is_blamed, is_hit)
        is_blamed = np.zeros(len(rows), dtype=bool)
        for low, high in ranges:
            is_blamed |= (low <= numbers) & (numbers <= high)
        where = {"ranges": ranges}
    return {
        "kind": kind,
        **where,
        "configs": int(is_blamed.sum()),
        "hit": int((is_blamed & is_hit).sum()),
        "others": int((~is_blamed).sum()),
        "others_hit": int((~is_blamed & is_hit).sum()),
    }


def _ranges(numbers: np.ndarray, is_blamed: Flags, is_hit: Flags) -> list[list[float]]:
    """Each stretch of blamed values, from its first config that was hit to its last."""
    ranges = []
    for blamed, stretch in itertools.groupby(np.argsort(numbers), key=lambda row: is_blamed[row]):
        hit = [float(numbers[row]) for row in stretch if is_hit[row]]
        if blamed and hit:
            ranges.append([hit[0], hit[-1]])
    return ranges
