"""The figures in a JSON result file."""

import itertools
import json
from collections.abc import Iterator, Mapping
from typing import Any

from snakesweep import limits

FIGURES = ("elapsed", "score", "correct")
_KEYS_SHOWN = 12
_MISSING = object()


class NoReport(Exception):
    """Says why the file gives no figures."""


def read_report(text: str, paths: Mapping[str, str]) -> dict[str, Any]:
    """`paths` says where figures lie that are not at the top, as in `results.0.elapsed`."""
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        if len(text) >= limits.RESULT_FILE_BYTES:
            raise NoReport("the result file is over 1 MiB; write the figures alone") from error
        raise NoReport(f"the result file is not JSON ({error}); mend what writes it") from error
    report = dict(content) if isinstance(content, dict) else {}
    for name, path in paths.items():
        # A verdict beside a named figure counts, so that naming one cannot hide a wrong answer.
        verdict = _follow(content, path.rpartition(".")[0] + ".correct")
        if verdict is not _MISSING and name in FIGURES and "correct" not in paths:
            report.setdefault("correct", verdict)
        # Google Benchmark gives a benchmark that has failed a time of 0.
        beside = path.rpartition(".")[0]
        if name in FIGURES and _follow(content, f"{beside}.error_occurred") is True:
            said = _follow(content, f"{beside}.error_message")
            raise NoReport(
                f"the result file says error_occurred: {said if isinstance(said, str) else 'true'}"
            )
        if (value := _follow(content, path)) is not _MISSING:
            report[name] = value
        elif name in (*FIGURES, "unit"):
            raise NoReport(f"the result file has no '{path}'; {_listing(content)}")
    if not paths and not any(key.lower() in FIGURES for key in report):
        raise NoReport(
            f"the result file has no elapsed, score or correct; {_listing(content)}. Name one, "
            "as in measure: {kind: json, path: PATH, score: KEY}"
        )
    return report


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
    keys[_KEYS_SHOWN:] = ["..."] * (len(keys) > _KEYS_SHOWN)
    return f"its keys are {', '.join(keys)}" if keys else "it has no keys"


def _leaves(content: Any, path: tuple[str, ...]) -> Iterator[str]:
    if not content or len(path) > 8 or not isinstance(content, dict | list):
        yield ".".join(path)
        return
    for key, inner in content.items() if isinstance(content, dict) else enumerate(content[:2]):
        yield from _leaves(inner, (*path, str(key)))
