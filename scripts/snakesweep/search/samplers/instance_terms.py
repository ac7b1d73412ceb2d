"""A model's terms for the instances on which configs have had their only run.

Instances differ in their noise as much as in their length: a satisfiable formula's time is mostly
luck, and an unsatisfiable one's is not. A run counts by the precision of its instance.
"""

import numpy as np

from snakesweep.model.space.parameter import Floats
from snakesweep.search.samplers.outcomes import Indices

#: Before any run, an instance is taken to have had this many that were just as expected.
_USUAL_RUNS = 6


class InstanceTerms:
    """`sole` is `Outcomes.sole`. Configs that have met several instances form one more group."""

    def __init__(self) -> None:
        self._offsets, self._precisions = np.zeros(1), np.ones(1)

    def of(self, sole: Indices) -> tuple[Floats, Floats]:
        """For each result, what its instance adds to it, and its weight against the others."""
        unseen = 0, sole.max() + 2
        offsets = np.pad(self._offsets, unseen)
        precisions = np.pad(self._precisions, unseen, constant_values=1)
        return offsets[sole + 1], precisions[sole + 1]

    def learn_offsets(self, sole: Indices, residuals: Floats, weights: Floats) -> None:
        self._offsets = self._sums(sole, weights * residuals) / (
            _USUAL_RUNS + self._sums(sole, weights)
        )

    def learn_precisions(self, sole: Indices, squares: Floats) -> None:
        """`squares` are the squared residuals, in units of the noise that is usual."""
        runs = _USUAL_RUNS + self._sums(sole, np.ones(len(sole)))
        precisions = runs / (_USUAL_RUNS + self._sums(sole, squares))
        self._precisions = precisions / np.exp(np.log(precisions[sole + 1]).mean())

    @staticmethod
    def _sums(sole: Indices, values: Floats) -> Floats:
        return np.bincount(sole + 1, values).astype(float)
