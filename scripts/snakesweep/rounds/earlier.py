"""An earlier round's incumbent as a config of this round, if it can be run the same way."""

import dataclasses

from snakesweep.errors import SweepError
from snakesweep.ledger.files import Json
from snakesweep.ledger.incumbent import Incumbent
from snakesweep.records.config import Config
from snakesweep.rounds.resume import Resumption
from snakesweep.rounds.selection import is_allowed
from snakesweep.settings.recipe import Recipe
from snakesweep.settings.template import BUILT_IN, PER_INSTANCE, placeholders, variables


def earlier_config(found: Resumption, incumbent: Incumbent, record: Json) -> Config | None:
    """One of this round's configs if that is the same; else one named after its round."""
    try:
        source = incumbent.round_of(record)
        info = source.info() if source else None
        config = source.configs().get(record["id"]) if source and info else None
    except (SweepError, OSError):
        return None
    if not info or not config or info.uid != record.get("source_uid"):
        return None
    if not is_allowed(found.settings, config.params):
        return None
    then, now = Recipe.from_json(info.recipe), found.settings.recipe
    if (
        dataclasses.replace(
            then, args=now.args, check=now.check, conditional=now.conditional, defaults=now.defaults
        )
        != now
    ):
        return None
    if now.revision and now.commit(config) not in map(now.commit, found.configs.values()):
        return None  # a commit that is no longer asked about
    if (then.args, then.defaults) != (
        now.args,
        now.defaults,
    ):  # its args column must do, and no other template may need a value
        others = [w for name, words in now.templates.items() if name != "args" for w in words]
        if (placeholders(others) - {*BUILT_IN, *PER_INSTANCE}) & set(config.params or ()):
            return None
        if variables(then.args or ()):  # the column does not hold their values
            return None
        config = config._replace(params=None)

    def is_same(other: Config) -> bool:
        columns = ("ranks", "omp", "args", *["bin"] * (not now.command or "bin" in now.names))
        same_params = not (config.params and other.params) or config.params == other.params
        return same_params and all(getattr(config, c) == getattr(other, c) for c in columns)

    was_guest = ":" in config.id and config.id in info.retired
    name = config.id if was_guest else f"{record['source_sweep']}:{config.id}"
    guest = config._replace(id=name, line=0)
    return next(filter(is_same, found.configs.values()), guest)
