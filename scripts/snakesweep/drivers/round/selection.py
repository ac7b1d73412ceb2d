"""Which configs the settings ask for, in the order in which they run."""

import hashlib
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from snakesweep.drivers.round.starts import asked_starts
from snakesweep.errors import SweepError, suggestion
from snakesweep.model.arguments import read_parameters
from snakesweep.model.config import Config, Params, as_text, is_same, named_values
from snakesweep.model.numbers import typed
from snakesweep.model.space.sampling import draw_lazily, key, random_points
from snakesweep.model.space.space import Space
from snakesweep.settings.checks import check_builds, check_instances, check_templates
from snakesweep.settings.fidelity import check_fidelity_used
from snakesweep.settings.model import Settings
from snakesweep.settings.template import placeholders, variables
from snakesweep.store.round import Round, with_stored_params
from snakesweep.store.table import read_users_table

_COLUMN_AXES = ("omp", "ranks", "bin", "target")
#: A draw of more values than this takes too long to make before the first run.
_VALUES_AT_ONCE = 50_000


class Selection(NamedTuple):
    configs: list[Config]
    baseline: str | None
    complaints: list[str]
    #: Of a large draw, the configs that are made only as the sweep gets to them.
    rest: Iterator[Config] | None = None
    #: How many configs there will be in all, if that is known.
    total: int | None = None


def select_configs(
    settings: Settings, earlier: Mapping[str, Config], kept: Iterable[Config] = ()
) -> Selection:
    """The configs to run. Those in `earlier` keep their ids, and the draw goes on from `kept`."""
    wanted = settings.baseline
    if settings.space is None:
        configs, complaints = _from_table(settings)
        selection = Selection(
            _starts_first(settings, configs), None, complaints, total=len(configs)
        )
    else:
        selection = _from_space(settings, settings.space, earlier, kept)
        if isinstance(wanted, Mapping):
            wanted = _baseline_point(settings.space, wanted)
    if wanted is None and "tolerance" in settings.given and len(selection.configs) == 2:
        wanted = selection.configs[0].id  # a gate needs one to compare with
    if baseline := _find_baseline(wanted, selection.configs):
        others = (config for config in selection.configs if config is not baseline)
        return selection._replace(configs=[baseline, *others], baseline=baseline.id)
    return selection


def is_allowed(settings: Settings, params: Params | None) -> bool:
    """Whether today's space and constraints allow a config. The baseline's values always do."""
    if not (space := settings.space) or params is None:
        return True
    baseline = settings.baseline if isinstance(settings.baseline, Mapping) else {}
    for parameter in space.parameters:
        value = params.get(parameter.name)
        usual = baseline.get(parameter.name, parameter.default)
        is_outside = value is not None and parameter.code(value) is None
        if is_outside and not (value and usual and is_same(value, usual)):
            return False
    point = space.nearest_point(params)
    return point is None or bool(space.feasible(point[np.newaxis])[0])


def draw_signature(settings: Settings) -> str | None:
    """A digest of all that decides which configs are drawn. Rounds store it: keep its form."""
    space = settings.space
    if space is None:
        return None
    texts = [constraint.text for constraint in space.constraints]
    parameters = ", ".join(parameter.signature() for parameter in space.parameters)
    if len(space.parameters) == 1:
        parameters += ","
    facts = f"({settings.search!r}, {settings.seed}, ({parameters}), {texts!r})"
    return hashlib.sha256(facts.encode()).hexdigest()[:16]


def config_maker(settings: Settings, earlier: Mapping[str, Config]) -> Callable[[Params], Config]:
    """Gives a point the id that it had, or else the next free number. Simplifying has its own."""
    ids = {
        key(config.params): config.id
        for config in earlier.values()
        if config.params and config.id[0] != "s"
    }
    numbers = itertools.count(max((int(i) for i in earlier if i.isdecimal()), default=-1) + 1)

    def make(params: Params) -> Config:
        config_id = ids.get(key(params)) or f"{next(numbers):03d}"
        return settings.recipe.generate(settings.defaults, config_id, params)

    return make


def _from_table(settings: Settings) -> tuple[list[Config], list[str]]:
    assert settings.configs
    table = read_users_table(settings.configs, settings.defaults)
    configs = with_stored_params(table.configs, settings.configs.parent)
    _check_replay(settings.configs, configs)
    recipe, has_instances = settings.recipe, settings.instances is not None
    asked = recipe.names - recipe.own_names(has_instances) - {"args"}
    described = _with_parameters(configs) if asked else configs
    names = {name for config in described for name in config.params or ()}
    in_args = placeholders([config.args for config in configs])
    if not recipe.is_study:
        check_fidelity_used(recipe.fidelity, recipe.names | in_args)
        if has_instances:
            check_instances(recipe, (), in_args)
    check_templates(recipe, names, has_instances)
    if recipe.build:
        check_builds(recipe, _varying(configs), in_args)
    if asked & names:
        configs = [_with_inactive(config, asked & names) for config in described]
    overruled = [
        f"the table's column '{name}' overrules the setting '{name}' where it is filled"
        for name in table.columns
        if name in settings.given and name != "args"
    ]
    return configs, table.complaints + overruled


def _with_inactive(config: Config, names: set[str]) -> Config:
    """With an empty value for each of `names` that it lacks, as a replayed round's rows may."""
    params = config.params or {}
    if names <= params.keys():
        return config
    return config._replace(params={**dict.fromkeys(sorted(names), ()), **params})


def _check_replay(table: Path, configs: list[Config]) -> None:
    """Refuse a round's own table if it shows `"$NAME"` for a variable: that would stay text."""
    if not any('"$' in config.args and config.params for config in configs):
        return
    for name in sorted(variables(Round(table.parent).info().recipe.get("args") or ())):
        if any(f'"${name}"' in config.args for config in configs):
            raise SweepError(
                f"{table} does not keep the value of {{env:{name}}}. Sweep the space again, or "
                "copy the table and move that argument from its rows to 'command'."
            )


def _varying(configs: list[Config]) -> set[str]:
    """The parameters and columns in which a table's rows differ."""
    rows = _described(configs) if configs else []
    return {name for row in rows for name, _ in row.items() ^ rows[0].items()}


def _starts_first(settings: Settings, configs: list[Config]) -> list[Config]:
    """The rows, with those that `start` names first. Another round's best need not be a row."""
    first: dict[str, Config] = {}
    described = _described(configs) if settings.start else []
    for start in asked_starts(settings):
        if found := _matching(start, configs, described):
            first[found.id] = found
        elif start in settings.start:
            raise SweepError(
                f"the setting 'start' has {start}, and no row of the table matches it."
            )
    return [*first.values(), *(config for config in configs if config.id not in first)]


def _with_parameters(configs: list[Config]) -> list[Config]:
    """The rows with the parameters in their args. A flag is `true`, and a missing one empty."""
    found = read_parameters(config.args for config in configs)
    empty = dict.fromkeys(itertools.chain.from_iterable(found), "")
    texts = ({name: "true" if v is True else str(v) for name, v in row.items()} for row in found)
    return [
        config if config.params is not None else config._replace(params=empty | row)
        for config, row in zip(configs, texts, strict=True)
    ]


def _from_space(
    settings: Settings, space: Space, earlier: Mapping[str, Config], kept: Iterable[Config]
) -> Selection:
    first = [config.params for config in kept if config.params]
    goes_on = len(first) >= sum(name[0] != "s" for name in earlier)
    first[:0] = asked_starts(settings)
    if isinstance(settings.baseline, Mapping):
        first.insert(0, _baseline_point(space, settings.baseline))
    first = list({key(params): params for params in first}.values())
    make, wanted = config_maker(settings, earlier), settings.samples
    if settings.adaptive:
        next(random_points(space, 1, np.random.default_rng(0)))  # refuses impossible constraints
        return Selection(list(map(make, first[:wanted])), None, [], total=wanted)
    drawn = map(make, draw_lazily(space, settings.search, wanted, settings.seed, first))
    # Only the whole draw shows which earlier configs are still in it, and which has a given id.
    at_once = len(first) + _VALUES_AT_ONCE // len(space.parameters)
    is_lazy = goes_on and not isinstance(settings.baseline, str)
    configs = list(itertools.islice(drawn, at_once if is_lazy else None))
    if is_lazy and len(configs) == at_once:
        total = wanted or (None if space.constraints else int(space.on_grid().size))
        return Selection(configs, None, [], drawn, total)
    complaints = []
    if wanted and len(configs) < wanted:
        complaints.append(f"samples is {wanted}, but the space has {len(configs)}")
    return Selection(configs, None, complaints, total=len(configs))


def _baseline_point(space: Space, given: Params) -> Params:
    """The baseline's value of each active parameter. It may lie outside the space."""
    _check_names(given, space.names)
    point = {}
    for parameter in space.parameters:
        value = given.get(parameter.name, parameter.value(0))
        code = parameter.code(value)
        own = value if code is None else parameter.value(code)
        if parameter.kind == "flag" or parameter.is_git:
            if code is None:
                remedy = (
                    "Give one of its revisions"
                    if parameter.is_git
                    else "It is a flag. Give on or off"
                )
                raise SweepError(
                    f"the baseline's '{parameter.name}' cannot be {as_text(value)}. {remedy}."
                )
            value = own
        point[parameter.name] = own if typed(as_text(own)) == typed(as_text(value)) else value
        if parameter.name in ("omp", "ranks") and not as_text(value).lstrip("0").isdecimal():
            raise SweepError(f"the baseline's '{parameter.name}' must be a whole number from 1 up.")
    active = space.active_names(point)
    for parameter in space.parameters:
        if parameter.name in active and parameter.name not in given and parameter.size > 1:
            raise SweepError(
                f"the setting 'baseline' lacks '{parameter.name}'. Give every value, or give each "
                "parameter its 'default'."
            )
    return {name: point[name] for name in active}


def _find_baseline(baseline: str | Params | None, configs: list[Config]) -> Config | None:
    if baseline is None:
        return None
    if isinstance(baseline, str):
        found = next((config for config in configs if config.id == baseline), None)
        if not found and (values := named_values(baseline)):
            return _find_baseline(values, configs)
    else:
        described = _described(configs)
        _check_names(baseline, list(dict.fromkeys(itertools.chain.from_iterable(described))))
        found = _matching(baseline, configs, described)
    if found:
        return found
    raise SweepError(
        f"the setting 'baseline' is {baseline}, and no config matches it. "
        "Give an id of the table, or parameter values such as {block: 64}."
    )


def _described(configs: list[Config]) -> list[Params]:
    return [
        {**{name: str(getattr(config, name)) for name in _COLUMN_AXES}, **(config.params or {})}
        for config in (configs if configs[0].params else _with_parameters(configs))
    ]


def _matching(given: Params, configs: list[Config], described: list[Params]) -> Config | None:
    wanted = {name: typed(as_text(value)) for name, value in given.items()}
    matches = (
        config
        for config, values in zip(configs, described, strict=True)
        if all(typed(as_text(values.get(name, ""))) == wanted[name] for name in wanted)
    )
    return next(matches, None)


def _check_names(baseline: Params, known: list[str]) -> None:
    for name in baseline:
        if name not in known:
            raise SweepError(f"the baseline's '{name}' is no parameter. {suggestion(name, known)}")
