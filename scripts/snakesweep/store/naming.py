"""Naming a config by its values, as in `rev=main` or `a=1,b=2`."""

from snakesweep.errors import SweepError, suggestion
from snakesweep.model.config import Params, as_text, is_revision, is_same, named_values
from snakesweep.store.stored import RoundData

_IDS_SHOWN = 5


def id_named(data: RoundData, text: str) -> str:
    """The id of the one config with the values in `text`. An id stays as it is."""
    if text in data.configs or not (wanted := named_values(text)):
        return text
    if not data.rows:
        raise SweepError(f"{data.round.name} has no result yet. Let its sweep go on.")
    described = {name: _values(data, name) for name in data.rows}
    known = list(dict.fromkeys(name for values in described.values() for name in values))
    for name in wanted.keys() - set(known):
        raise SweepError(f"{data.round.name} has no parameter '{name}'. {suggestion(name, known)}")
    revision = data.info.recipe.get("revision")

    def fits(values: Params, name: str, value: str) -> bool:
        if name not in values:
            return False
        is_that_revision = name == revision and is_revision(as_text(values[name]), value)
        return is_that_revision or is_same(values[name], value)

    matches = [
        config_id
        for config_id, values in described.items()
        if all(fits(values, name, value) for name, value in wanted.items())
    ]
    matches = [name for name in matches if name not in data.info.retired] or matches
    if len(matches) == 1:
        return matches[0]
    if not matches:
        raise SweepError(
            f"no config with a result in {data.round.name} has {text}. `snakesweep summary` "
            "lists them."
        )
    shown = ", ".join(matches[:_IDS_SHOWN])
    if len(matches) > _IDS_SHOWN:
        shown += ", ..."
    raise SweepError(
        f"{len(matches):,} configs have {text}: ids {shown}. Give more values, or an id."
    )


def _values(data: RoundData, config_id: str) -> Params:
    config = data.configs[config_id]
    return {"omp": str(config.omp), "ranks": str(config.ranks), **data.values_of(config_id)}
