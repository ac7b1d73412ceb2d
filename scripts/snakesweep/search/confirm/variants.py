"""Configs that are made from the leader by taking some of its changes back."""

from snakesweep.model.config import Params
from snakesweep.model.space.differences import Changes
from snakesweep.model.space.sampling import key
from snakesweep.search.standings import Standings


def config_with(standings: Standings, params: Params) -> str | None:
    """The id of the config with these values. One is added if the sweep simplifies."""
    wanted = key(params)
    for name, config in standings.configs.items():
        if config.params and key(config.params) == wanted:
            return name
    if not standings.policy.simplify:
        return None
    number = sum(name[0] == "s" and name[1:].isdecimal() for name in standings.configs)
    config = standings.policy.simplify.make(f"s{number + 1:03d}", params)
    standings.add_config(config, searched=False)
    return config.id


def without_each_change(standings: Standings, config_id: str, most: int) -> list[str]:
    """For up to `most` of its changes from the baseline, the likeliest to matter first."""
    policy, record = standings.policy, standings.confirmation
    before, after = (standings.configs[n].params for n in (policy.baseline or config_id, config_id))
    changes = Changes(policy.space, before or {}, after or {})
    if len(changes.names) < 2:
        return []
    ranked = record.simplification.ranked if record and record.simplification else ()
    ids: list[str] = []
    for name in dict.fromkeys([*ranked, *changes.names]):
        if len(ids) < most and name in changes.names:
            params = changes.keeping(set(changes.names) - {name})
            found = params and config_with(standings, params)
            row = standings.rows.get(found or "")
            if found and not (row and row.failed) and found not in standings.failed_later:
                ids.append(found)
    return ids
