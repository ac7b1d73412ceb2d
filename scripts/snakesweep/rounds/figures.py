"""Doubting reported times that are unlikely, but may be true."""

from collections.abc import Iterator

from snakesweep.records.run import Run
from snakesweep.settings.model import Settings

#: A reported time is doubted once it is this many times the run's own.
_TOO_LONG = 20


class FigureWatch:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._objective = settings, settings.objective
        self._has_doubted = False

    def doubts(self, run: Run) -> Iterator[str]:
        if run.measured(self._objective) is None or not self._objective.needs_time:
            return
        recipe, elapsed = self._settings.recipe, run.elapsed or 0.0
        # A #TUNE line is written for us, in seconds, and may well give a simulated time.
        least = min(self._settings.timeout, 600) if recipe.measure["kind"] == "tune-line" else 1
        has_unit = "unit" in recipe.measure or "unit" in recipe.measure.get("keys_at", ())
        if recipe.is_study or has_unit or self._has_doubted:
            return
        if elapsed > max(_TOO_LONG * run.wall, least):
            self._has_doubted = True
            yield (
                f"id {run.id} reported {elapsed:g} s, but its wall time was {run.wall:.3g} s. If "
                "the figure is not in seconds, give its 'unit' in 'measure', as in unit: ns"
            )
        if not elapsed and run.instance:
            self._has_doubted = True
            yield (
                f"id {run.id} reported a time of 0 on {run.instance}. If it skipped the work, "
                "'check' or require: [worst(elapsed) > 0] would rule it out"
            )
