"""How a round's winner compares with that of the round before, which it ran too."""

from snakesweep.analysis.claims import Claims
from snakesweep.model.config import Config, as_text
from snakesweep.model.numbers import brief
from snakesweep.stats.claims.evidence import LISTED
from snakesweep.stats.fold import Summary, summarise_runs


def against_last_winner(claims: Claims, best: Summary) -> str | None:
    data, last = claims.data, claims.data.info.last_winner
    if not last or best.id not in data.rows:
        return None
    params = last["params"]
    same = [
        name
        for name, config in data.configs.items()
        if name == last["as"] or (params and texts_of(config) == params)
    ]
    who = f"id {last['id']} of {last['sweep']}"
    if best.id in same:
        return f"It is also the last winner, {who}."
    if not (ran := [name for name in same if data.evidence.runs(name, *LISTED)]):
        return None
    name, objective = ran[0], data.objective
    row = data.rows.get(name) or summarise_runs(data.evidence.runs(name, *LISTED), objective, 0.0)
    if row.estimate is None:
        return f"The last winner, {who}, gives no result in this round: {row.status}."
    verdict = "is shown" if claims.is_worse(name) else "is not shown"
    return (
        f"The last winner, {who}, gives {objective.label} {brief(row.estimate, 4)} in this round, "
        f"against {brief(best.estimate or 0.0, 4)}. It {verdict} to be worse."
    )


def texts_of(config: Config) -> dict[str, str]:
    return {name: as_text(value) for name, value in (config.params or {}).items()}
