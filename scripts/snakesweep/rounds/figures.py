"""Making a run's figures comparable with the round's others, and doubting unlikely ones."""

from collections.abc import Iterator

from snakesweep.records.run import Run
from snakesweep.settings.model import Settings

#: A reported time is doubted once it is this many times the run's own.
_TOO_LONG = 20


class FigureWatch:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._objective = settings, settings.objective
        self._zero: str | None = None
        self._has_times = self._has_doubted = False

    def doubts(self, printed: Run, converted: Run) -> Iterator[str]:
        """Warnings, given a run as it was read and as the round holds it."""
        yield from self._of_penalty(converted)
        for name, unit in (printed.units or {}).items():
            if (converted.units or {}).get(name, unit) != unit and unit:
                into = (converted.units or {})[name] or "plain numbers"
                yield f"{name} is printed in several units; all figures and limits are in {into}"
        if converted.measured(self._objective) is not None and self._objective.needs_time:
            yield from self._of_time(converted)

    def _of_penalty(self, run: Run) -> Iterator[str]:
        objective, value = self._objective, run.measured(self._objective)
        if (
            objective.penalty is not None
            and value is not None
            and objective.beats(objective.penalty, value)
        ):
            yield (
                f"penalty: {objective.penalty:g} is better than some real results, so a config can "
                f"win by failing; set it {'below' if objective.sign > 0 else 'above'} every "
                "real value"
            )

    def _of_time(self, run: Run) -> Iterator[str]:
        recipe, elapsed = self._settings.recipe, run.elapsed or 0.0
        self._zero = self._zero or (None if elapsed else run.id)
        self._has_times = self._has_times or elapsed > 0
        if self._zero and self._has_times:
            yield (
                f"id {self._zero} reported a time of 0, and other runs did not. Check that it did "
                "the work; 'check' or require: [elapsed > 0] would rule it out"
            )
        # A #TUNE line is written for us, in seconds, and may well give a simulated time.
        least = min(self._settings.timeout, 600) if recipe.measure["kind"] == "tune-line" else 1
        is_told = recipe.is_study or "unit" in recipe.measure or self._has_doubted
        if elapsed > max(_TOO_LONG * run.wall, least) and not is_told:
            self._has_doubted = True
            yield (
                f"id {run.id} reported {elapsed:g} s, but its wall time was {run.wall:.3g} s. If "
                "the figure is not in seconds, give its 'unit' in 'measure', as in unit: ns"
            )
