"""Telling a sweep's rules and jobs from those of the workflow around it."""

from typing import Any


def sweep_of(rule: Any) -> object | None:
    """The sweep that this rule's body calls, if any.

    Neither its name nor its file would tell: a module's rules are renamed, and may come from a URL.
    """
    if "sweep_round" not in rule.wildcard_names:
        return None
    body = rule.run_func
    if "SWEEP" not in body.__code__.co_names:
        return None
    sweep: object | None = body.__globals__.get("SWEEP")
    return sweep


def is_sweep_job(job: Any) -> bool:
    return not job.is_group() and sweep_of(job.rule) is not None
