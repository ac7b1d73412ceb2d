"""The figures in a JSON result file."""

import itertools
import json
from collections.abc import Iterator, Mapping
from typing import Any

from snakesweep.run.figures import BEFORE_UNIT

FIGURES = ("elapsed", "score", "correct")
_KEYS_SHOWN = 12
_MISSING = object()
#: The keys beside which Google Benchmark and JMH give a unit, and where they give it.
_UNIT_KEYS = {"real_time": "time_unit", "cpu_time": "time_unit", "score": "scoreUnit"}
#: Google Benchmark's marks on a benchmark that did not run, whose time it gives as 0; and the keys
#: of their messages.
_NOT_RUN = {"error_occurred": "error_message", "skipped": "skip_message"}


class NoReport(Exception):
    """Says why the file gives no figures."""


class Unreadable(NoReport):
    """The file may well hold figures."""


def read_report(text: str, paths: Mapping[str, str]) -> dict[str, Any]:
    """`paths` says where figures lie that are not at the top, as in `results.0.elapsed`."""
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        fault = Unreadable if text.strip() else NoReport
        raise fault(f"the result file is not JSON ({error}); mend what writes it") from error
    report = dict(content) if isinstance(content, dict) else {}
    for name, path in paths.items():
        parent, _, key = path.rpartition(".")
        beside = _follow(content, parent) if parent else content
        beside = beside if isinstance(beside, dict) else {}
        # A verdict beside a named figure counts, so that naming one cannot hide a wrong answer.
        if "correct" in beside and name in FIGURES and "correct" not in paths:
            report.setdefault("correct", beside["correct"])
        if mark := next((mark for mark in _NOT_RUN if beside.get(mark) is True), None):
            if name in FIGURES:
                raise NoReport(f"the result file says {mark}: {beside.get(_NOT_RUN[mark], 'true')}")
            report.pop(name, None)
        elif (value := _follow(content, path)) is not _MISSING:
            unit = beside.get(_UNIT_KEYS.get(key, ""))
            report[name] = f"{value}{BEFORE_UNIT}{unit}" if isinstance(unit, str) else value
        elif name in (*FIGURES, "unit"):
            raise NoReport(f"the result file has no '{path}'; {_listing(content)}")
    if not paths and not any(key.lower() in FIGURES for key in report):
        raise NoReport(
            f"the result file has no elapsed, score or correct; {_listing(content)}. Name one, "
            "as in measure: {kind: json, path: PATH, score: KEY}"
        )
    return {
        key: value
        for key, value in report.items()
        if key in paths or key.lower() in FIGURES or not isinstance(value, dict | list)
    }


def _follow(content: Any, path: str) -> Any:
    """A key may itself hold dots."""
    if isinstance(content, dict) and path in content:
        return content[path]
    step, _, rest = path.partition(".")
    try:
        inner = content[int(step)] if isinstance(content, list) else content[step]
    except (LookupError, TypeError, ValueError):
        return _MISSING
    return _follow(inner, rest) if rest else inner


def _listing(content: Any) -> str:
    keys = [key[:60] for key in itertools.islice(_leaves(content, ()), _KEYS_SHOWN + 1) if key]
    if len(keys) > _KEYS_SHOWN:
        keys[_KEYS_SHOWN:] = ["..."]
    return f"its keys are {', '.join(keys)}" if keys else "it has no keys"


def _leaves(content: Any, path: tuple[str, ...]) -> Iterator[str]:
    if not content or len(path) > 8 or not isinstance(content, dict | list):
        yield ".".join(path)
        return
    for key, inner in content.items() if isinstance(content, dict) else enumerate(content[:2]):
        yield from _leaves(inner, (*path, str(key)))
