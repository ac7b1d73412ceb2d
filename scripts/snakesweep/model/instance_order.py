"""Instances that are numbers, such as problem sizes, have an order."""

from collections.abc import Iterable

from snakesweep.model.numbers import parse_number


def are_numbers(instances: Iterable[str]) -> bool:
    return all(parse_number(name) is not None for name in instances)


def in_order(instances: Iterable[str]) -> list[str]:
    """By size if all are numbers, and else by name."""
    names = sorted(instances)
    return (
        sorted(names, key=lambda name: parse_number(name) or 0.0) if are_numbers(names) else names
    )
