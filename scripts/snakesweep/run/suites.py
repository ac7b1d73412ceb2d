"""The output of benchmark tools: from its text to each benchmark's time.

A new tool is a function that yields rows, with an entry in `TOOLS`.
"""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from snakesweep.model.units import seconds_in
from snakesweep.run.figures import TIME_UNIT
from snakesweep.run.result_file import Unreadable

_TIME = rf"([\d.,]+(?:e[-+]?\d+)?) ({TIME_UNIT})"
#: With fewer significant digits, a printed time can hide a large change.
_FEWEST_DIGITS = 2


class Row(NamedTuple):
    """One measurement of a benchmark. A tool that repeats one gives several."""

    name: str
    #: Seconds for one operation; None if it was skipped or failed.
    value: float | None


def google_benchmark(text: str) -> Iterator[Row]:
    """Real time. The aggregates of repetitions count only where nothing else is printed."""
    if report := next(_json_objects(text, "benchmarks"), None):
        entries = [_google_entry(entry) for entry in report["benchmarks"]]
    else:
        entries = list(_google_table(text))
    repeated = {row.name for row, aggregate in entries if not aggregate}
    for row, aggregate in entries:
        if not aggregate or (aggregate == "median" and row.name not in repeated):
            yield row


def _google_entry(entry: dict[str, Any]) -> tuple[Row, str]:
    name, aggregate = entry.get("run_name", entry["name"]), entry.get("aggregate_name", "")
    if entry.get("error_occurred") or entry.get("skipped") or "real_time" not in entry:
        return Row(name, None), aggregate
    return Row(name, _seconds(entry["real_time"], entry.get("time_unit", "ns"))), aggregate


def _google_table(text: str) -> Iterator[tuple[Row, str]]:
    line = rf"(?m)^(\S.*?) +(?:{_TIME} +[\d.e+-]+ \S+ +(\d+)\b|ERROR OCCURRED:|SKIPPED:)"
    found = re.findall(line, re.sub(" {2,}", " ", text))
    names = {name for name, *_ in found}
    # Each set of aggregates has a mean and a median, beside any that the user has defined.
    with_aggregates = {name.removesuffix("_median") for name in names if name.endswith("_median")}
    with_aggregates = {name for name in with_aggregates if f"{name}_stddev" in names}
    for name, number, unit, _ in found:
        stem, _, aggregate = name.rpartition("_")
        if stem not in with_aggregates:
            stem, aggregate = name, ""
        has_time = number and aggregate in ("", "median")
        yield Row(stem, _printed(stem, number, unit) if has_time else None), aggregate


def pytest_benchmark(text: str) -> Iterator[Row]:
    """The median of each test's rounds."""
    if report := next(_json_objects(text, "benchmarks"), None):
        entries = report["benchmarks"]
        return _told_apart((e["fullname"], Row(e["name"], e["stats"]["median"])) for e in entries)
    rows = list(_pytest_tables(text))
    if len({row.name for row in rows}) < len(rows):
        raise Unreadable(
            "two rows of pytest-benchmark's tables have one name; run it with "
            "--benchmark-name=long, and without --benchmark-compare"
        )
    return iter(rows)


def _pytest_tables(text: str) -> Iterator[Row]:
    table = r"(?m)^Name \(time in (\w+)\) +(.*)\n-+\n((?:[^-\n].*\n)*)"
    for unit, heading, lines in re.findall(table, text):
        columns = re.sub(r"\(.*?\)", "", heading).split()
        wanted = next((name for name in ("Median", "Mean", "Min") if name in columns), None)
        if not wanted:
            raise Unreadable("pytest-benchmark's table has no median; add it to its columns")
        for line in lines.splitlines():
            without_ratios = re.sub(r"(?<=\d) \((?:>?[\d.]+|inf)\)", "", line)
            name, *cells = without_ratios.rsplit(maxsplit=len(columns))
            yield Row(name, _printed(name, cells[columns.index(wanted)], unit))


def go(text: str) -> Iterator[Row]:
    """ns/op. A name loses its ending for GOMAXPROCS, unless that tells benchmarks apart."""
    if events := list(_json_objects(text, "Action")):
        by_package = sorted(events, key=lambda event: event.get("Package", ""))
        text = "".join(event.get("Output", "") for event in by_package)
    measured: list[tuple[str, Row]] = []
    unmeasured: list[tuple[str, Row]] = []
    package = name = ""
    for line in text.splitlines():
        if line.startswith("pkg: "):
            package = line.removeprefix("pkg: ")
        elif found := re.match(r"\s*--- (?:FAIL|SKIP): (Benchmark\S*)", line):
            unmeasured.append((package, Row(found[1], None)))
        elif found := re.match(r"Benchmark(?![a-z])\S*", line):
            name = found[0]
        # What a benchmark prints can part its name from its figures.
        if name and (time := re.search(r"\d\s+([\d.e+-]+) ns/op", line)):
            measured.append((package, Row(name, _seconds(float(time[1]), "ns"))))
            name = ""
    endings = {row.name.rpartition("-")[2] for _, row in measured}
    ending = f"-{min(endings)}" if len(endings) == 1 and min(endings).isdecimal() else ""
    rows = ((p, r._replace(name=r.name.removesuffix(ending))) for p, r in measured + unmeasured)
    return _told_apart((f"{package}.{row.name}", row) for package, row in rows)


def criterion(text: str) -> Iterator[Row]:
    """The middle estimate, from the usual output, `--output-format bencher` or cargo-criterion."""
    for message in _json_objects(text, "reason"):
        if message["reason"] == "benchmark-complete":
            typical = message["typical"]
            yield Row(message["id"], _seconds(typical["estimate"], typical["unit"]))
    for name, number, unit in re.findall(rf"(?m)^test (.+?) \.\.\. bench: +{_TIME}/iter", text):
        yield Row(name, _printed(name, number, unit))
    above = ""  # a long name has a line of its own
    for line in text.splitlines():
        name, _, figures = line.rpartition("time:   [")
        if len(times := re.findall(_TIME, figures)) == 3 and "time:   [" in line:
            name = name.strip() or above.strip()
            yield Row(name, _printed(name, *times[1]))
        above = line


def jmh(text: str) -> Iterator[Row]:
    """The primary result. A throughput counts as the time of one operation."""
    if entries := list(_json_objects(text, "primaryMetric")):
        results = [_jmh_entry(entry) for entry in entries]
    else:
        results = list(_jmh_table(text))
    return _told_apart((f"{row.name} ({mode})", row) for mode, row in results)


def _jmh_entry(entry: dict[str, Any]) -> tuple[str, Row]:
    metric, params = entry["primaryMetric"], entry.get("params", {})
    name = " ".join([entry["benchmark"], *(f"{key}={value}" for key, value in params.items())])
    return entry["mode"], Row(name, _time_of_one(float(metric["score"]), metric["scoreUnit"]))


def _jmh_table(text: str) -> Iterator[tuple[str, Row]]:
    table = r"(?m)^(Benchmark .*)Mode +Cnt +Score +Error +Units\n((?:\S.*\n?)*)"
    result = r"(.*) (thrpt|avgt|sample|ss) +(?:\d+ +)?(\S+)(?: \S+ +\S+)? +(\S+/\S+)"
    for heading, lines in re.findall(table, text):
        columns = list(re.finditer(r"\((\S+)\)", heading))
        for line in lines.splitlines():
            found, name = re.fullmatch(result, line.rstrip()), line.split()[0]
            if not found or ":" in name:  # a profiler's figure, or a percentile
                continue
            start = len(name)
            for column in columns:  # each value ends where its heading does
                if (value := line[start : column.end()].strip()) != "N/A":
                    name += f" {column[1]}={value}"
                start = column.end()
            # It prints no thousands separators, so a comma is the locale's decimal mark.
            score = _printed(name, found[3].replace(",", "."), "s") if found[3] != "NaN" else 0.0
            yield found[2], Row(name, _time_of_one(score, found[4]))


def _time_of_one(score: float, unit: str) -> float | None:
    above, _, below = unit.partition("/")
    if not score > 0:
        return None
    return _seconds(1 / score, below) if above == "ops" else _seconds(score, above)


def _told_apart(rows: Iterable[tuple[str, Row]]) -> Iterator[Row]:
    """Each row has a longer name, which it takes if another benchmark shares its short one."""
    rows = list(rows)
    longer: dict[str, set[str]] = defaultdict(set)
    for long_name, row in rows:
        longer[row.name].add(long_name)
    for long_name, row in rows:
        yield row._replace(name=long_name) if len(longer[row.name]) > 1 else row


def _json_objects(text: str, key: str) -> Iterator[dict[str, Any]]:
    """Those with this key, alone or in a list, that start on a line of the text."""
    if f'"{key}"' not in text:
        return
    decoder, end = json.JSONDecoder(), 0
    for start in re.finditer(r'(?m)^(?:\{\s*"|\[\s*\{)', text):
        if start.start() < end:
            continue
        try:
            content, end = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError):
            continue
        items = content if isinstance(content, list) else [content]
        yield from (item for item in items if isinstance(item, dict) and key in item)


def _printed(name: str, number: str, unit: str) -> float:
    digits = re.sub(r"\D", "", number.partition("e")[0]).lstrip("0")
    if len(digits) < _FEWEST_DIGITS:
        raise Unreadable(
            f"{name} is printed as {number}, with too few digits to show a change; have the tool "
            "write JSON, or print a smaller unit"
        )
    return _seconds(float(number.replace(",", "")), unit)


def _seconds(number: float, unit: str) -> float:
    if (size := seconds_in(unit)) is None:
        raise Unreadable(f"the unit '{unit}' is no time; read it with a measure of the kind suite")
    return number * size


#: By the kind of `measure`.
TOOLS: dict[str, Callable[[str], Iterator[Row]]] = {
    "google-benchmark": google_benchmark,
    "pytest-benchmark": pytest_benchmark,
    "go": go,
    "criterion": criterion,
    "jmh": jmh,
}
