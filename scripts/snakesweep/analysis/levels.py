"""What a round shows of its levels of fidelity."""

import itertools

from snakesweep.ledger.files import Json
from snakesweep.ledger.stored import RoundData
from snakesweep.statistics.foretelling import agreement


def levels_of(data: RoundData) -> Json | None:
    """None without the setting. `helped` is null for a level with too few configs to judge by."""
    if not data.info.levels:
        return None
    *cheap, last = data.info.levels
    final = [*itertools.chain(*data.runs.values())]
    runs = [*itertools.chain(*data.cheap_runs.values())]

    def judged(level: str) -> Json:
        found = agreement((run for run in runs if run.fidelity == level), final, data.objective)
        return {
            "level": level,
            "configs": found.configs,
            "correlation": found.correlation if found.is_known else None,
            "helped": found.helps if found.is_known else None,
        }

    return {"name": data.info.recipe["fidelity"], "last": last, "cheap": list(map(judged, cheap))}
