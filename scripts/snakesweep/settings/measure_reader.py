"""The `measure` setting."""

import re
from collections.abc import Mapping

from snakesweep.errors import SweepError, nearest, suggestion
from snakesweep.model.objective import Suite
from snakesweep.model.units import seconds_in
from snakesweep.run.measure import KINDS
from snakesweep.run.spec import Measure
from snakesweep.run.suite_reading import BY_PATTERN, SUITE_KINDS, gives_times

_FIGURES = ("score", "elapsed", "correct")
_GOOGLE_BENCHMARK_TIME = r"(benchmarks\.-?\d+)\.(?:real|cpu)_time"


def parse_measure(setting: str | Mapping[str, str]) -> Measure:
    if isinstance(setting, str):
        kind, _, path = setting.partition(":")
        setting = {"kind": kind, "path": path.strip()} if path else {"kind": kind}
    known = ("kind", "path", "stream", "unit", "pattern", *_FIGURES)
    options = {key.lower() if key.lower() in known else key: text for key, text in setting.items()}
    unit = options.get("unit", "").strip()
    if seconds_in(unit):
        del options["unit"]
        return {**_measure(options or {"kind": "tune-line"}), "unit": unit}
    # Else it is a key of a JSON file, or the pattern of a metric of that name.
    if unit and "(" not in unit and options.get("kind", "").lower() != "json":
        raise SweepError(f"measure: the unit '{unit}' is no time. Choose ns, us, ms, s, min or h.")
    measure = _measure(options)
    paths = measure.get("keys_at", {})
    if timed := re.fullmatch(_GOOGLE_BENCHMARK_TIME, paths.get("elapsed", "")):
        measure["keys_at"] = {"unit": f"{timed[1]}.time_unit", **paths}
    return measure


def _measure(options: dict[str, str]) -> Measure:
    kind = options.pop("kind", "regex").strip().lower().replace("_", "-")
    kind = "wall" if kind == "none" else kind
    if kind not in KINDS:
        raise SweepError(f"the setting 'measure' cannot be '{kind}'. {suggestion(kind, KINDS)}")
    if kind in SUITE_KINDS:
        return _suite(kind, options)
    if kind == "regex":
        return _patterns(options)
    if kind == "json" and "path" in options and len(options) > 1:
        return {"kind": kind, "path": options.pop("path"), "keys_at": _keys(options)}
    if kind in ("json", "file"):
        if set(options) != {"path"}:
            raise SweepError(f"the setting 'measure' needs a path: {kind}:{{run_dir}}/result.")
        return {"kind": kind, "path": options["path"]}
    if options:
        raise SweepError(f"the setting 'measure' takes nothing further with {kind}.")
    return {"kind": kind}


def _keys(options: dict[str, str]) -> dict[str, str]:
    """`$.results[0].mean` and jq's `.results[0].mean` are `results.0.mean`."""
    if "stream" in options:
        raise SweepError("measure: json reads a file, and takes no stream. Remove it.")
    for key in options:
        _check_spelling(key, options)
    return {
        key: re.sub(r"\[(-?\d+)\]", r".\1", path.strip()).removeprefix("$.").lstrip(".")
        for key, path in options.items()
    }


def _check_spelling(key: str, options: Mapping[str, str]) -> None:
    meant = nearest(key, ("stream", *_FIGURES), cutoff=0.8)
    if meant and meant not in options:
        raise SweepError(f"measure: unknown key '{key}'. Did you mean '{meant}'?")


def suite_of(measure: Measure, aggregate: str | None) -> Suite | None:
    """None unless the measure reads many benchmarks. `aggregate` is that setting, if given."""
    if measure["kind"] not in SUITE_KINDS:
        return None
    return Suite(gives_times(measure), aggregate or "geomean")


def _suite(kind: str, options: dict[str, str]) -> Measure:
    known = ["path", "stream", "pattern"] if kind == BY_PATTERN else ["path", "stream"]
    for key in options.keys() - set(known):
        raise SweepError(f"measure: {kind} takes no '{key}'. {suggestion(key, known)}")
    measure: Measure = {"kind": kind}
    if "path" in options:
        measure["path"] = options["path"]
    else:
        measure["stream"] = _stream(options)
    if kind == BY_PATTERN:
        measure["pattern"] = options.get("pattern", "")
        groups = _compiled(kind, measure["pattern"]).groupindex
        if "name" not in groups or ("elapsed" in groups) == ("score" in groups):
            raise SweepError(
                "measure: a suite needs a pattern with the group name, and either elapsed or "
                r"score, as in {kind: suite, pattern: '^(?P<name>\S+): (?P<elapsed>\S+)'}."
            )
    return measure


def _patterns(options: dict[str, str]) -> Measure:
    stream = _stream(options)
    if not options:
        raise SweepError(
            r"measure: regex needs a pattern, as in {kind: regex, score: 'best: (\S+)'}."
        )
    for key, pattern in options.items():
        _check_spelling(key, options)
        if not _compiled(key, pattern).groups and key != "correct":
            raise SweepError(
                f"measure: the {key} pattern '{pattern}' has no group. "
                r"Put parentheses around the number, as in 'best: (\S+)'."
            )
    return {"kind": "regex", "stream": stream, "patterns": options}


def _stream(options: dict[str, str]) -> str:
    """It is taken out of `options`."""
    stream = options.pop("stream", "stdout").lower()
    if stream not in ("stdout", "stderr"):
        raise SweepError(f"measure: the stream is '{stream}'. Choose stdout or stderr.")
    return stream


def _compiled(key: str, pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise SweepError(
            f"measure: the {key} pattern '{pattern}' is no regular expression ({error}). "
            "Put a backslash before a bracket that is meant literally."
        ) from error
