"""irace's parameters.txt: switches, types, domains, conditions and forbidden combinations."""

import contextlib
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from snakesweep.errors import SweepError
from snakesweep.model.config import Value
from snakesweep.model.numbers import parse_number
from snakesweep.model.space.constraint import Constraint
from snakesweep.model.space.parameter import Parameter
from snakesweep.settings.parameter_reader import define
from snakesweep.settings.r_syntax import check_ordering, from_r

_QUOTED = r"""(?:"[^"]*"|'[^']*')"""
_OPENING = re.compile(rf"\s*([^\s#\"']+)\s+({_QUOTED})\s*(\w+(?:\s*,\s*\w+)?)\s*\(")
_COMMENT = re.compile(rf"({_QUOTED})|#.*")
_TOKEN = re.compile(rf"{_QUOTED}|.")
_KINDS = {"c": "choice", "o": "choice", "i": "int", "r": "float", "i,log": "int", "r,log": "log"}
_FORM = 'Each line reads like `ants "--ants " i (5, 100) | algorithm == "acs"`.'
_DIGITS = 4


class _Line(NamedTuple):
    number: int
    name: str
    switch: str
    kind: str
    domain: list[str]
    condition: str


def is_irace(lines: Sequence[str]) -> bool:
    return any(map(_OPENING.match, lines))


def from_irace(lines: Sequence[str], path: Path) -> tuple[list[Parameter], list[str]]:
    """The parameters, and the constraints that the file implies."""
    reader = _Reader(path)
    for number, line in enumerate(lines, start=1):
        if text := _COMMENT.sub(lambda match: match[1] or "", line).strip():
            with reader.at(number):
                reader.read(text, number)
    return reader.finish()


class _Located(SweepError):
    """An error that names its line already."""


class _Reader:
    def __init__(self, path: Path) -> None:
        self._path, self._section, self._digits = path, "", _DIGITS
        self._lines: dict[str, _Line] = {}
        self._forbidden: dict[int, str] = {}
        self._parameters: dict[str, Parameter] = {}
        self._constraints: list[str] = []

    @contextlib.contextmanager
    def at(self, number: int) -> Iterator[None]:
        try:
            yield
        except _Located:
            raise
        except SweepError as error:
            raise _Located(f"{self._path}, line {number}: {error}") from error

    def read(self, text: str, number: int) -> None:
        if section := re.fullmatch(r"\[\s*(\w*)\s*\]", text):
            self._section = section[1].lower()
            if self._section not in ("forbidden", "global"):
                raise SweepError(f"unknown section {text}. There are [forbidden] and [global].")
        elif self._section == "forbidden":
            self._forbidden[number] = text
        elif self._section == "global":
            digits = re.fullmatch(r"(?i)digits\s*=\s*([1-9]|1[0-5])", text)
            if not digits:
                raise SweepError(f"unknown global option '{text}'. It takes digits = 1 to 15.")
            self._digits = int(digits[1])
        elif (line := _parse(text, number)).name in self._lines:
            raise SweepError(f"'{line.name}' is defined twice. Keep one line.")
        else:
            self._lines[line.name] = line

    def finish(self) -> tuple[list[Parameter], list[str]]:
        parameters = [self._parameter(name, ()) for name in self._lines]
        for line in (line for line in self._lines.values() if line.condition):
            with self.at(line.number):
                check_ordering(line.condition, parameters)
                Constraint(self._parameters[line.name].when, parameters, condition_of=line.name)
        for number, text in self._forbidden.items():
            with self.at(number):
                check_ordering(text, parameters)
                self._constraints.append(Constraint(f"not ({from_r(text)})", parameters).text)
        return parameters, self._constraints

    def _parameter(self, name: str, waiting: tuple[str, ...]) -> Parameter:
        """`waiting` are those whose ranges depend on this one."""
        line = self._lines[name]
        with self.at(line.number):
            if name in waiting:
                raise SweepError(f"the range of '{name}' depends on itself. Give it fixed ends.")
            if name not in self._parameters:
                self._parameters[name] = self._define(line, (*waiting, name))
        return self._parameters[name]

    def _define(self, line: _Line, waiting: tuple[str, ...]) -> Parameter:
        kind, conditions = _KINDS[line.kind], [from_r(line.condition)] if line.condition else []
        if kind == "choice":
            values = [_value(text) for text in line.domain]
        else:
            values = list(ends := list(map(_unquoted, line.domain)))
            for side, text in enumerate(ends[:2]):
                if parse_number(text) is None:
                    values[side], parents = self._outer_end(line, side, from_r(text), waiting)
                    conditions += [f"active({parent})" for parent in parents]
        parameter = define(line.name, kind, values, log=line.kind == "i,log")
        when = " and ".join(f"({one})" if conditions[1:] else one for one in conditions)
        # Rounding would wipe out the low end of a log range that lies below the last digit.
        rounds = kind == "float" or (kind == "log" and parameter.low >= 10**-self._digits)
        digits = self._digits if rounds else None
        return replace(parameter, when=when, switch=line.switch, digits=digits)

    def _outer_end(
        self, line: _Line, side: int, end: str, waiting: tuple[str, ...]
    ) -> tuple[str, list[str]]:
        """The furthest that an end given as an expression goes. A constraint does the rest."""
        names = [name for name in dict.fromkeys(re.findall(r"[\w.]+", end)) if name in self._lines]
        parents = [self._parameter(name, waiting) for name in names]
        unit = np.random.default_rng(0).random((4096, len(parents)))
        unit[:2048] = unit[:2048].round()  # the corners
        codes = {parent.name: parent.codes(unit[:, i]) for i, parent in enumerate(parents)}
        # A parameter of its own, as an expression such as 2^10 names none.
        own = Parameter(line.name, "int")
        bound = Constraint(f"0 * {line.name} + ({end})", [*parents, own])
        reached = bound.values(codes | {line.name: np.zeros(len(unit))})
        if _KINDS[line.kind] == "int" and (reached % 1).any():  # as R's as.integer does
            end, reached = f"trunc({end})", np.trunc(reached)
        if parents:
            self._constraints.append(f"{line.name} {'<=' if side else '>='} {end}")
        return repr(float(reached.max() if side else reached.min())), names


def _parse(text: str, number: int) -> _Line:
    if not (opening := _OPENING.match(text)):
        raise SweepError(f"this is no parameter in irace's form. {_FORM}")
    name, switch, kind = opening[1], opening[2][1:-1], "".join(opening[3].lower().split())
    if kind not in _KINDS:
        raise SweepError(f"unknown type '{opening[3]}'. Choose from: {' '.join(_KINDS)}.")
    domain, depth = [""], 0
    for token in _TOKEN.finditer(text, opening.end()):
        if token[0] == ")" and not depth:
            rest = text[token.end() :].strip()
            if rest and not (rest.startswith("|") and rest[1:].strip()):
                raise SweepError(f"'{rest}' is no condition, which starts with |. {_FORM}")
            items = [item.strip() for item in domain if item.strip()]
            return _Line(number, name, switch, kind, items, rest[1:].strip())
        depth += (token[0] == "(") - (token[0] == ")")
        if token[0] == "," and not depth:
            domain.append("")
        else:
            domain[-1] += token[0]
    raise SweepError(f"the bracket after '{opening[3]}' is not closed. {_FORM}")


def _unquoted(text: str) -> str:
    return text[1:-1] if re.fullmatch(_QUOTED, text) else text


def _value(text: str) -> Value:
    """irace takes off double quotes, and leaves the rest to a shell."""
    try:
        words = shlex.split(text[1:-1] if text.startswith('"') else text)
    except ValueError as error:
        raise SweepError(f"the value {text} has an unclosed quote. Close it.") from error
    return tuple(words) if words[1:] else "".join(words)
