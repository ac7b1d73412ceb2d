"""A space's points as the model sees them. Each group of columns gets its own length scale."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from snakesweep.space.parameter import INACTIVE, Floats, Parameter

#: Up to this many ordered values, each may also have an effect of its own.
_MAX_INDIVIDUAL = 64
_MAX_LISTED = 4096


class Group(NamedTuple):
    axis: int
    #: From that axis's codes to columns between 0 and 1.
    encode: Callable[[Floats], Floats]
    #: How much it is expected to matter before there is evidence.
    weight: float


def feature_groups(axis: int, parameter: Parameter) -> Iterator[Group]:
    for group in _groups(axis, parameter):
        yield _conditional(group, parameter) if parameter.when else group


def _conditional(group: Group, parameter: Parameter) -> Group:
    """An inactive parameter counts as its average value. Its condition tells the two apart."""
    average = group.encode(parameter.codes(np.linspace(0, 1, 64, endpoint=False))).mean(axis=0)

    def encode(codes: Floats) -> Floats:
        is_inactive = (codes == INACTIVE)[:, np.newaxis]
        return np.where(is_inactive, average, group.encode(np.maximum(codes, 0)))

    return group._replace(encode=encode)


def _groups(axis: int, parameter: Parameter) -> Iterator[Group]:
    size = parameter.size
    if parameter.log:
        yield Group(axis, lambda codes: parameter.position(codes)[:, np.newaxis], 1.0)
        return
    if parameter.continuous or (not parameter.values and size > _MAX_LISTED):
        top = 1.0 if parameter.continuous else size - 1
        yield Group(axis, lambda codes: codes[:, np.newaxis] / top, 1.0)
        return
    if size == 1:
        return
    levels = np.arange(size)

    def looked_up(table: Floats, weight: float) -> Group:
        return Group(axis, lambda codes: table[codes.astype(int), np.newaxis], weight)

    ordered = not parameter.values or parameter.numbers is not None
    if ordered:
        numbers = parameter.column(levels)
        yield looked_up(numbers.argsort().argsort() / (size - 1), 1.0 if size > 2 else 0.5)
        if size > 4 and (oddness := _oddness(numbers)).any():
            yield looked_up(oddness / oddness.max(), 0.3)
    if not ordered or 2 < size <= _MAX_INDIVIDUAL:
        weight = 0.09 if ordered else 0.5
        yield Group(axis, lambda codes: (codes[:, np.newaxis] == levels) / np.sqrt(2), weight)


def _oddness(numbers: Floats) -> Floats:
    """How far each is from a power of two: hardware likes 64 and 128 better than the 80 between."""
    if numbers.min() < 1 or numbers.max() > 2**52 or (numbers % 1).any():
        return np.zeros(len(numbers))
    whole = numbers.astype(np.int64)
    return np.asarray(np.log2(whole / (whole & -whole)))
