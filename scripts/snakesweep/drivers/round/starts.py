"""The configs to try first: the setting `start`, and the best of an earlier round."""

import contextlib
import os
from collections.abc import Iterator, Mapping

import numpy as np

from snakesweep.analysis.leaderboard import ranked_rows
from snakesweep.errors import SweepError, suggestion
from snakesweep.model.arguments import read_parameters
from snakesweep.model.config import Params, as_text, named_values
from snakesweep.model.space.parameter import Floats
from snakesweep.model.space.space import Space
from snakesweep.settings.model import Settings
from snakesweep.store.round import Round, all_rounds
from snakesweep.store.stored import load_round

#: How many of a round's best are taken.
_BEST = 3
#: How often the values that a start lacks are drawn, if the middle ones break a constraint.
_DRAWS = 256


def asked_starts(settings: Settings) -> list[Params]:
    """The setting `start`, with each round replaced by its best. With a space, whole points."""
    starts: list[Params] = []
    for start in settings.start:
        start = (named_values(start) or start) if isinstance(start, str) else start
        if isinstance(start, str):
            starts += _fitted(settings, best_params(_named_round(settings, start)))
        else:
            starts.append(_checked(settings, settings.space, start) if settings.space else start)
    return starts


def warm_starts(settings: Settings, own: Round, others: list[Params]) -> list[Params]:
    """`others`, and the best of the round that last had results, moved into the present space."""
    with contextlib.suppress(SweepError, OSError):
        rounds = sorted(all_rounds(own.path.parent), key=lambda r: -r.results_csv.stat().st_mtime)
        others = next(filter(None, map(best_params, rounds[:3])), []) + others
    return _fitted(settings, others)


def best_params(round_: Round) -> list[Params]:
    data = load_round(round_.path)
    good = [row for row in ranked_rows(data) if row.is_contender][:_BEST]
    found: list[Params] = []
    for config in (data.configs[row.id] for row in good):
        read = read_parameters([config.args])[0] if config.params is None else config.params
        columns = {"omp": str(config.omp), "ranks": str(config.ranks)}
        columns |= {"bin": config.bin} if "bin" in data.parameters else {}
        found.append({**columns, **{n: "true" if v is True else v or "" for n, v in read.items()}})
    return found


def _named_round(settings: Settings, name: str) -> Round:
    for path in (settings.sweep_out / name, settings.workdir / os.path.expanduser(name)):
        if (path / "configs.tsv").is_file():
            return Round(path)
    raise SweepError(
        f"the setting 'start' names '{name}', which is no round. Name one such as round-001, or "
        "give parameter values, as in start: {block: 64}."
    )


def _fitted(settings: Settings, starts: list[Params]) -> list[Params]:
    """Each start at the nearest point of the space, if it shares any parameter with that."""
    if not (space := settings.space):
        return starts
    shared = (start for start in starts if start.keys() & set(space.names))
    points = (next(_completions(settings, space, start), None) for start in shared)
    return [space.params(point) for point in points if point is not None]


def _checked(settings: Settings, space: Space, start: Params) -> Params:
    for name in start:
        if name not in space.names:
            remedy = suggestion(name, space.names)
            raise SweepError(f"the setting 'start' has '{name}', which is no parameter. {remedy}")
    point = next(_completions(settings, space, start), None)
    active = space.names if point is None else space.params(point)
    for name, value in start.items():
        if name in active and space.parameters[space.names.index(name)].code(value) is None:
            raise SweepError(
                f"the setting 'start' gives {name} the value {as_text(value)}, which the space "
                "lacks. Add it there, or make this config the 'baseline'."
            )
    if point is None:
        shown = ", ".join(f"{name}: {as_text(value)}" for name, value in start.items())
        raise SweepError(f"the start {{{shown}}} breaks a constraint. Change one of the two.")
    return space.params(point)


def _completions(settings: Settings, space: Space, start: Params) -> Iterator[Floats]:
    """Feasible points with these values. The others are the baseline's, or else in the middle."""
    baseline = settings.baseline if isinstance(settings.baseline, Mapping) else {}
    unit = np.random.default_rng(settings.seed).random((_DRAWS, len(space.parameters)))
    points = np.empty_like(unit)
    for axis, parameter in enumerate(space.parameters):
        is_ordered = not parameter.values or parameter.numbers is not None
        unit[0, axis] = 0.5 if is_ordered else 0.0
        points[:, axis] = parameter.codes(unit[:, axis])
        for given, rows in ((baseline, slice(1)), (start, slice(None))):
            code = (
                parameter.nearest_code(given[parameter.name]) if parameter.name in given else None
            )
            points[rows, axis] = points[rows, axis] if code is None else code
    points = space.conditions.applied(points)
    return iter(points[space.feasible(points)])
