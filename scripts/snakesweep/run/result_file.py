"""The files that a run leaves as its result: the figures in a JSON file, and the setting `sizes`.

A file that was there before the run never passes for its result, and is never lost.
"""

import contextlib
import itertools
import json
import os
import time
from collections.abc import Iterator, Mapping
from typing import Any

from snakesweep.run.figures import BEFORE_UNIT

_ASIDE = ".stale"
FIGURES = ("elapsed", "score", "correct")
#: A message lists this many keys, cut to this length, to this depth, and of this many list items.
_KEYS_SHOWN, _KEY_LENGTH, _DEPTH_SHOWN, _ITEMS_SHOWN = 12, 60, 8, 2
_MISSING = object()
#: The keys beside which Google Benchmark and JMH give a unit, and where they give it.
_UNIT_KEYS = {"real_time": "time_unit", "cpu_time": "time_unit", "score": "scoreUnit"}
#: Google Benchmark's marks on a benchmark that did not run, whose time it gives as 0; and the keys
#: of their messages.
_NOT_RUN = {"error_occurred": "error_message", "skipped": "skip_message"}
#: A file's times can be this coarse.
_TICK = 0.02

Stamp = list[tuple[int, int, int]]


def set_aside(path: str) -> None:
    """Move an earlier file out of the way. If a killed run has done so already, that one stays."""
    if os.path.isfile(path) and not os.path.isfile(path + _ASIDE):
        os.replace(path, path + _ASIDE)


def discard(path: str) -> None:
    if os.path.isfile(path):
        os.unlink(path)


def put_back(path: str) -> None:
    """The earlier file, if there was one, replaces whatever the run wrote."""
    with contextlib.suppress(FileNotFoundError, NotADirectoryError):
        os.replace(path + _ASIDE, path)


def keep_newest(path: str) -> None:
    """After a run that ended by itself: its file stays, or else the earlier one comes back."""
    if os.path.isfile(path):
        discard(path + _ASIDE)
    else:
        put_back(path)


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
    """The value at a dotted path, or `_MISSING`. A key may itself hold dots."""
    if isinstance(content, dict) and path in content:
        return content[path]
    step, _, rest = path.partition(".")
    try:
        inner = content[int(step)] if isinstance(content, list) else content[step]
    except (LookupError, TypeError, ValueError):
        return _MISSING
    return _follow(inner, rest) if rest else inner


def _listing(content: Any) -> str:
    keys = [
        key[:_KEY_LENGTH] for key in itertools.islice(_leaves(content, ()), _KEYS_SHOWN + 1) if key
    ]
    if len(keys) > _KEYS_SHOWN:
        keys[_KEYS_SHOWN:] = ["..."]
    return f"its keys are {', '.join(keys)}" if keys else "it has no keys"


def _leaves(content: Any, path: tuple[str, ...]) -> Iterator[str]:
    if not content or len(path) > _DEPTH_SHOWN or not isinstance(content, dict | list):
        yield ".".join(path)
        return
    entries = content.items() if isinstance(content, dict) else enumerate(content[:_ITEMS_SHOWN])
    for key, inner in entries:
        yield from _leaves(inner, (*path, str(key)))


class SizeReading:
    """Made just before the launch. A file that is then as it was is no result of the run.

    `built` says that a build may have written it, which makes it the config's all the same.
    """

    def __init__(self, paths: Mapping[str, str], built: bool) -> None:
        self._paths = paths
        self._before = {} if built else {name: _stamp(path) for name, path in paths.items()}
        newest = max((t for stamp in self._before.values() for _, t, _ in stamp), default=0)
        if 0 <= time.time() - newest / 1e9 < _TICK:
            time.sleep(_TICK)

    def read(self) -> tuple[dict[str, float], str]:
        """The sizes, and what to say of those that are missing."""
        sizes, faults = {}, []
        for name, path in self._paths.items():
            stamp = _stamp(path)
            if not os.path.exists(path):
                faults.append(f"there is no file {path} for the size '{name}'")
            elif stamp and stamp == self._before.get(name):
                faults.append(f"the run did not write {path}, so the size '{name}' is not its own")
            else:
                sizes[name] = float(sum(size for size, _, _ in stamp))
        return sizes, "; ".join(faults)


def _stamp(path: str) -> Stamp:
    """The size, time of change and inode of a file, or of every file in a folder."""
    below = [os.path.join(top, name) for top, _, names in os.walk(path) for name in names]
    stats = map(os.stat, filter(os.path.isfile, sorted(below) or [path]))
    return [(stat.st_size, stat.st_ctime_ns, stat.st_ino) for stat in stats]
