"""The sampler that gives a round its further configs."""

from collections.abc import Mapping

from snakesweep import limits
from snakesweep.records.config import Params
from snakesweep.rounds.resume import Resumption
from snakesweep.rounds.selection import config_maker, draw_signature
from snakesweep.rounds.starts import warm_starts
from snakesweep.samplers.adaptive import AdaptiveSampler
from snakesweep.samplers.base import ListSampler, Sampler

_EARLY = 6


def make_sampler(found: Resumption, incumbent: Mapping[str, object] | None) -> Sampler | None:
    settings, selection = found.settings, found.selection
    if not settings.adaptive or settings.space is None:
        return ListSampler(selection.rest) if selection.rest else None
    starts: list[Params] = []
    if incumbent and isinstance(params := incumbent.get("params"), dict):
        columns = {name: incumbent.get(name) for name in ("omp", "ranks", "bin")}
        starts.append(
            {n: tuple(v) if isinstance(v, list) else str(v) for n, v in (columns | params).items()}
        )
    # Later on, the round's own results say more.
    if len(selection.configs) < _EARLY or found.info.draw != draw_signature(settings):
        starts = warm_starts(settings, found.round, starts)
    left = (settings.samples or limits.CONFIGS) - len(selection.configs)
    known, make = found.configs, config_maker(settings, found.configs)
    return AdaptiveSampler(settings.space, known.values(), starts, make, left, settings.seed)
