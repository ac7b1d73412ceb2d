"""The ways in which the model tells a space's points apart. Each gets its own weight."""

from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

import numpy as np

from snakesweep.model.space.parameter import INACTIVE, Floats, Parameter

#: Up to this many ordered values, each may also have an effect of its own.
_MAX_INDIVIDUAL = 64
_MAX_LISTED = 4096
#: A range is wide if its ends differ by this factor.
_WIDE_RANGE = 16

#: SciPy's names. The first suits a smooth effect, the second steps, and the third categories.
Metric = Literal["sqeuclidean", "cityblock", "hamming"]


class Feature(NamedTuple):
    axis: int
    #: From that axis's codes to numbers: between 0 and 1, unless they are categories.
    encode: Callable[[Floats], Floats]
    metric: Metric
    #: How much it is expected to matter before there is evidence.
    weight: float


def features_of(axis: int, parameter: Parameter) -> Iterator[Feature]:
    for feature in _features(axis, parameter):
        is_averaged = parameter.when and feature.metric != "hamming"
        yield _conditional(feature, parameter) if is_averaged else feature


def log_feature(axis: int, parameter: Parameter) -> Iterator[Feature]:
    """For a wide range that is drawn evenly: its effect may still be smooth in the logarithm."""
    low, high = parameter.low, parameter.high
    if (
        parameter.values
        or parameter.log
        or parameter.kind == "log"
        or not 0 < _WIDE_RANGE * low <= high
    ):
        return

    def encode(codes: Floats) -> Floats:
        return np.asarray(
            np.log(np.maximum(parameter.column(codes), low) / low) / np.log(high / low)
        )

    feature = Feature(axis, encode, "sqeuclidean", 0.56)
    yield _conditional(feature, parameter) if parameter.when else feature


def _conditional(feature: Feature, parameter: Parameter) -> Feature:
    """An inactive parameter counts as its average value. Its condition tells the two apart."""
    average = feature.encode(parameter.codes(np.linspace(0, 1, 64, endpoint=False))).mean()

    def encode(codes: Floats) -> Floats:
        return np.where(codes == INACTIVE, average, feature.encode(np.maximum(codes, 0)))

    return feature._replace(encode=encode)


def _features(axis: int, parameter: Parameter) -> Iterator[Feature]:
    size = parameter.size

    def in_order(place: Callable[[Floats], Floats]) -> Iterator[Feature]:
        metric: Metric = "cityblock" if size <= _MAX_INDIVIDUAL else "sqeuclidean"
        yield Feature(axis, place, metric, 0.56)

    def looked_up(table: Floats) -> Callable[[Floats], Floats]:
        return lambda codes: table[codes.astype(int)]

    if size == 1:
        return
    if parameter.log:
        yield from in_order(parameter.position)
        return
    if parameter.continuous or (not parameter.values and size > _MAX_LISTED):
        top = 1.0 if parameter.continuous else size - 1
        yield from in_order(lambda codes: codes / top)
        return
    ordered = size > 2 and (not parameter.values or parameter.numbers is not None)
    if ordered:
        numbers = parameter.column(np.arange(size))
        yield from in_order(looked_up(numbers.argsort().argsort() / (size - 1)))
        if size > 4 and (oddness := _oddness(numbers)).any():
            yield Feature(axis, looked_up(oddness / oddness.max()), "sqeuclidean", 0.3)
    if not ordered or size <= _MAX_INDIVIDUAL:
        yield Feature(axis, lambda codes: codes, "hamming", 0.09 if ordered else 0.5)


def _oddness(numbers: Floats) -> Floats:
    """How far each is from a power of two: hardware likes 64 and 128 better than the 80 between."""
    if numbers.min() < 1 or numbers.max() > 2**52 or (numbers % 1).any():
        return np.zeros(len(numbers))
    whole = numbers.astype(np.int64)
    return np.asarray(np.log2(whole / (whole & -whole)))


def is_ordered(parameter: Parameter) -> bool:
    """Whether its values are numbers, and enough of them for a trend to be the better guide."""
    return parameter.size > 3 and (not parameter.values or parameter.numbers is not None)


def to_unit(parameter: Parameter, codes: Floats) -> Floats:
    """Where an ordered parameter's values lie, from 0 to 1. An inactive one is in the middle."""
    unit = np.maximum(codes, 0)
    if parameter.log:
        unit = parameter.position(unit)
    elif parameter.values:
        unit = parameter.ranks[unit.astype(int)] / (parameter.size - 1)
    elif not parameter.continuous:
        unit = unit / (parameter.size - 1)
    return np.where(codes == INACTIVE, 0.5, unit) if parameter.when else unit


def to_codes(parameter: Parameter, unit: Floats) -> Floats:
    if parameter.continuous:
        return unit + 0.0
    if parameter.log:
        return np.asarray(
            np.round(parameter.low * (parameter.high / parameter.low) ** unit - parameter.low) + 0.0
        )
    places = np.round(unit * (parameter.size - 1))
    return (
        parameter.ranks.argsort()[places.astype(int)].astype(float)
        if parameter.values
        else places + 0.0
    )
