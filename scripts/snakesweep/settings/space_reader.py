"""A space as users write it: a mapping in the settings, space.tsv, or irace's file."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from snakesweep import limits
from snakesweep.errors import SweepError, suggestion
from snakesweep.model.arguments import split_args
from snakesweep.model.config import Value, as_text, is_same
from snakesweep.model.numbers import parse_number, parse_switch
from snakesweep.model.space.parameter import KINDS, Parameter
from snakesweep.model.textfile import SEPARATORS, read_lines, split_cells
from snakesweep.settings.irace import from_irace, is_irace
from snakesweep.settings.parameter_reader import define

_FIRST_SEPARATOR = re.compile(rf'"?[^\s"{SEPARATORS}]+"? *([{SEPARATORS}])')
_OPTIONS = ("steps", "step")
_KEYS = (*KINDS, *_OPTIONS, "when", "default", "style")
_WHEN = re.compile(
    rf'(?i)[\s{SEPARATORS}]+("?)when[\s:={SEPARATORS}]+(?=.*(?:[=!]=|[<>]| in ))(.*)'
)
_FORM = "Each line reads like `block pow2 32 512` or `algo choice fast exact`."


def from_mapping(mapping: Mapping[str, Any]) -> list[Parameter]:
    parameters = []
    for name, spec in mapping.items():
        try:
            parameters.append(_from_spec(name, spec))
        except SweepError as error:
            raise SweepError(f"space, parameter '{name}': {error}") from error
    return parameters


def _from_spec(name: str, spec: Any) -> Parameter:
    if spec == "":
        raise SweepError("it has no values. List them, as in [1, 2, 4].")
    if not isinstance(spec, Mapping):
        return define(name, "choice", _values(spec))
    spec = {key.lower(): value for key, value in spec.items()}
    for key in spec:
        if key not in _KEYS:
            raise SweepError(f"unknown key '{key}'. {suggestion(key, _KEYS)}")
    # `log` is a type where it has a range, and a switch on another type where it has not.
    log = parse_switch(spec["log"]) if isinstance(spec.get("log"), str) else None
    kinds = [key for key in spec if key in KINDS and (key != "log" or log is None)]
    if len(kinds) != 1:
        raise SweepError(f"give exactly one of {', '.join(KINDS)}, as in {{int: [1, 8]}}.")
    steps, step = (str(spec[key]) if key in spec else None for key in _OPTIONS)
    parameter = define(name, kinds[0], _values(spec[kinds[0]]), steps, step, bool(log))
    when = spec.get("when", "")
    if isinstance(when, list) and all(isinstance(part, str) for part in when):
        when = " and ".join(f"({part})" for part in when)
    if not isinstance(when, str):
        raise SweepError("when takes an expression, as in when: \"restart == 'luby'\".")
    if not isinstance(style := spec.get("style"), str | None):
        raise SweepError('style takes text in quotes, as in style: "--{name}={value}".')
    default = _default(parameter, _values([spec["default"]])[0]) if "default" in spec else None
    return replace(parameter, when=when.strip(), default=default, style=style)


def _default(parameter: Parameter, value: Value) -> Value:
    """The checked `default`. If it is one of the parameter's values, it is spelt as that is."""
    code = parameter.code(value)
    if parameter.kind == "flag":
        if code is None:
            raise SweepError("a flag's default is on or off.")
        return parameter.value(code)
    if parameter.kind != "choice" and parse_number(as_text(value)) is None:
        raise SweepError(f"its default is '{as_text(value)}', which is no number.")
    if code is not None and is_same(parameter.value(code), value):
        return parameter.value(code)
    return value


def _values(items: Any) -> list[Value]:
    values: list[Value] = []
    for item in items if isinstance(items, list) else [items]:
        if not all(isinstance(word, str) for word in (item if isinstance(item, list) else [item])):
            raise SweepError(f"{item} is no value. Put quotes around text with braces or a colon.")
        values.append(tuple(item) if isinstance(item, list) else item)
    return values


def from_file(path: Path) -> tuple[list[Parameter], list[str]]:
    """The parameters, and any constraints that the file holds."""
    lines = read_lines(path, "the space", limits.SETTINGS_BYTES)
    return from_irace(lines, path) if is_irace(lines) else (_from_table(lines, path), [])


def _from_table(lines: list[str], path: Path) -> list[Parameter]:
    entries = [
        (number, line.strip().strip(SEPARATORS))
        for number, line in enumerate(lines, start=1)
        if line.strip().strip(SEPARATORS + '" ') and not line.lstrip(' \t"').startswith("#")
    ]
    parameters: dict[str, Parameter] = {}
    for number, line in entries[_preamble(entries) :]:
        try:
            parameter = _from_line(line)
            if parameter.name in parameters:
                raise SweepError(f"'{parameter.name}' is defined twice. Keep one line.")
        except SweepError as error:
            raise SweepError(f"{path}, line {number}: {error}") from error
        parameters[parameter.name] = parameter
    if not parameters:
        raise SweepError(f"the space {path} defines no parameter. {_FORM}")
    return list(parameters.values())


def _preamble(entries: list[tuple[int, str]]) -> int:
    """How many leading entries are a title or a header, where that is beyond doubt."""
    words = [re.findall(r'[^\s,;|"]+', line.lower()) for _, line in entries]
    typed = (i for i, line in enumerate(words) if set(line[1:2]) & set(KINDS))
    first = next(typed, len(words))
    headers = [i for i, line in enumerate(words[:first]) if line[1:2] in (["type"], ["kind"])]
    if headers:
        return headers[-1] + 1
    if first == len(words):
        return 0
    delimited = first and _FIRST_SEPARATOR.match(entries[first][1])
    if delimited and not any(delimited[1] in line for _, line in entries[:first]):
        return first
    return 0


def _from_line(line: str) -> Parameter:
    line = re.sub(r"\s#(\s.*)?$", "", line)
    if not (when := _WHEN.search(line)):
        return _from_cells(_cells(line))
    condition = when[1] + when[2].strip()
    if re.fullmatch(r'"(?:[^"]|"")*"', condition):  # a spreadsheet's quotes
        condition = condition[1:-1].replace('""', '"')
    return replace(_from_cells(_cells(line[: when.start()])), when=condition)


def _cells(line: str) -> list[str]:
    if separator := _FIRST_SEPARATOR.match(line):
        cells = [cell.strip() for cell in split_cells(line, separator[1]) if cell.strip()]
        if len(cells) < 3:  # tabs and spaces mixed
            cells = _words(" ".join(cells))
        elif len(cells) == 3:  # all values in one cell
            cells = cells if re.search(r",\s", cells[2]) else cells[:2] + _words(cells[2])
    else:
        cells = _words(line)
    if cells[1:] and cells[1].lower() == "flag":  # its text may hold commas, as -Wl,-O1 does
        return cells
    listed = " ".join(cells[2:])
    if len(cells) == 3 or (cells[3:] and all(cell.endswith(",") for cell in cells[2:-1])):
        return cells[:2] + [value.strip() for value in listed.split(",")]
    return cells


def _words(text: str) -> list[str]:
    try:
        return split_args(text)
    except ValueError as error:
        raise SweepError("a quote is not closed. Put other quotes around that value.") from error


def _from_cells(cells: list[str]) -> Parameter:
    if len(cells) < 2 or cells[1].lower() not in KINDS:
        fault = f"unknown type '{cells[1]}'. {suggestion(cells[1], KINDS)}" if cells[1:] else _FORM
        raise SweepError(f"{fault} Start a title or comment with #.")
    name, kind, *items = cells
    if kind.lower() in ("choice", "flag"):
        return define(name, kind, items)
    options: dict[str, str] = {}
    for word in items[2:]:
        key, named, value = word.lower().rpartition("=")
        if not named:
            key = "log" if value == "log" else "steps"
        if key not in (*_OPTIONS, "log") or key in options:
            raise SweepError(
                f"{kind} takes two numbers, low and high, and then perhaps a number of steps, "
                f"step=WIDTH or log; got {' '.join(items)}."
            )
        options[key] = value
    log = parse_switch(options.get("log", "off")) is not False
    return define(name, kind, items[:2], options.get("steps"), options.get("step"), log)
