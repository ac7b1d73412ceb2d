"""Which terms a model needs: those with which it predicts left-out configs clearly better.

Terms are added on a hint, as two effects can each pass for the other's noise. Then every term
that is not shown, with all the others allowed for, is taken out again.
"""

import itertools
import math
from collections.abc import Collection, Mapping, Sized

import numpy as np

from snakesweep.analysis.sensitivity.axes import Floats
from snakesweep.analysis.sensitivity.shapes import Shape, products
from snakesweep.stats.regression import Improvement, Regression

#: One parameter's name for its own effect, or two for what they do together beyond that.
Term = tuple[str, ...]

#: The chance of a false term, for all parameters together; and the same again for all pairs.
_ALPHA = 0.02
#: A term must improve the predictions by this many standard errors. One or two odd configs, and
#: the far ends of a search where any model fits badly, cannot give so many.
_SURENESS = 1.5
#: There are so many pairs that one of them will fit those ends, so a pair needs more.
_PAIR_SURENESS = 2.0
#: In each pass, this many of the most promising parameters and pairs are tried; and this many
#: terms that are not shown yet may be added.
_TRIED, _ON_A_HINT = 8, 3
#: All pairs of so many parameters of the model are tried too.
_PAIRED_ANYWAY = 6
_MOST_PASSES = 8
#: In the end so many of the weakest parameters are tested again, beside this many columns for
#: each of the others, if there are rows for those.
_DOUBTED, _FINE_WIDTH, _ROWS_PER_COLUMN = 4, 7, 3
#: These bound the time that a fit takes.
_MOST_COLUMNS, _MOST_PAIR_COLUMNS = 200, 40


class Selection:
    def __init__(self, shapes: Mapping[str, Shape], count: int) -> None:
        """`count` is the number of rows."""
        self.shapes, self._count = shapes, count
        self.fit: Regression[Term]
        #: The parameters in the model, each with the number of its columns; and the same for the
        #: two sides of each pair.
        self.widths: dict[str, int] = {}
        self.pairs: dict[Term, tuple[int, ...]] = {}
        self._probes = _Probes(shapes, count)

    def run(self, y: Floats, weights: Floats) -> Regression[Term]:
        """It goes on from the terms that it has."""
        self._y, self._weights = y, weights
        self.fit = self._fitted()
        seen: list[set[Term]] = []
        while len(seen) < _MOST_PASSES and (terms := set(self.fit.places)) not in seen:
            seen.append(terms)
            self._hints = _ON_A_HINT
            for name in self._probes.promising(self.fit.weighted_residuals, self.widths):
                self._try_parameter(name)
            for pair in self._probes.promising_pairs(self.fit.weighted_residuals, self.pairs):
                self._try_pair(pair)
            for pair in self._pairs_of_the_first():
                self._try_pair(pair)
            for name in list(self.widths):
                self._refine(name)
            self._prune()
        while stand_in := self._stand_in():
            del self.widths[stand_in]
            self.pairs = {pair: sides for pair, sides in self.pairs.items() if stand_in not in pair}
            self.fit = self._fitted()
            for name in list(self.widths):
                self._refine(name)
            self._prune()
        return self.fit

    def is_shown(self, gain: Improvement, term: Term) -> bool:
        if len(term) == 1:
            return gain.sureness >= _SURENESS and gain.chance * len(self.shapes) <= _ALPHA
        return gain.sureness >= _PAIR_SURENESS and gain.chance * _pairs_of(self.shapes) <= _ALPHA

    def _stays(self, gain: Improvement, term: Term) -> bool:
        """A pair of two parameters that surely act needs less: it cannot name an idle one."""
        if self.is_shown(gain, term):
            return True
        if len(term) == 1 or not self._is_likely_pair(gain):
            return False
        with_each = map(self._terms_of, term)
        return all(self.is_shown(self.fit.gain_from_keeping(terms), term) for terms in with_each)

    def _is_likely_pair(self, gain: Improvement) -> bool:
        return gain.size > 0 and gain.chance * _pairs_of(self.widths) <= _ALPHA

    def columns(self, term: Term) -> Floats:
        if len(term) == 1:
            shape = self.shapes[term[0]]
            return shape.columns[:, : self.widths.get(term[0], _plain_width(shape))]
        return self._products(term, self.pairs[term])

    def _products(self, pair: Term, sides: tuple[int, ...]) -> Floats:
        a, b = (self.shapes[name].columns[:, :side] for name, side in zip(pair, sides, strict=True))
        return products(a, b)

    def _pairs_of_the_first(self) -> list[Term]:
        """A search ties the parameters that act to each other, which hides them from the probes."""
        first = [name for name in self.widths if self.shapes[name].pair_width][:_PAIRED_ANYWAY]
        ordered = [name for name in self.shapes if name in first]
        return [pair for pair in itertools.combinations(ordered, 2) if pair not in self.pairs]

    def _try_parameter(self, name: str) -> None:
        shape = self.shapes[name]
        widths = [width for width in shape.widths if self._has_room(width)]
        gains = {width: self.fit.gain_from_adding(shape.columns[:, :width]) for width in widths}
        width = min(gains, key=lambda width: gains[width].chance, default=0)
        if width and self._is_worth_adding(gains[width], (name,)):
            self.widths[name] = width
            self.fit = self._fitted()

    def _refine(self, name: str) -> None:
        """What a crude shape leaves unexplained would be credited to other parameters."""
        shape, present = self.shapes[name], self.widths[name]
        gains = {
            width: self.fit.gain_from_adding(shape.columns[:, present:width])
            for width in shape.widths
            if width > present and self._has_room(width - present)
        }
        if better := [width for width, gain in gains.items() if gain.sureness >= 1]:
            self.widths[name] = max(better, key=lambda width: gains[width].size)
            self.fit = self._fitted()

    def _try_pair(self, pair: Term) -> None:
        """With straight lines for its numbers, or with all the columns that a pair may have."""
        plainest = tuple(self.shapes[name].widths[0] for name in pair)
        fullest = tuple(self.shapes[name].pair_width for name in pair)
        gains = {}
        for sides in {plainest, fullest}:
            own = [
                self.shapes[name].columns[:, self.widths.get(name, 0) : side]
                for name, side in zip(pair, sides, strict=True)
            ]
            new = np.column_stack([self._products(pair, sides), *own])
            if math.prod(sides) <= _MOST_PAIR_COLUMNS and self._has_room(new.shape[1]):
                gains[sides] = self.fit.gain_from_adding(new)
        if not gains:
            return
        sides = max(gains, key=lambda sides: (gains[sides].size, sides))
        is_among_known = self.widths.keys() >= set(pair) and self._is_likely_pair(gains[sides])
        if is_among_known or self._is_worth_adding(gains[sides], pair):
            for name, side in zip(pair, sides, strict=True):
                self.widths[name] = max(self.widths.get(name, 0), side)
            self.pairs[pair] = sides
            self.fit = self._fitted()

    def _is_worth_adding(self, gain: Improvement, term: Term) -> bool:
        if self.is_shown(gain, term):
            return True
        if gain.size <= 0 or not self._hints:
            return False
        self._hints -= 1
        return True

    def _prune(self) -> None:
        """The weakest first. A parameter stays as long as it is in a pair."""
        while True:
            paired = set(itertools.chain(*self.pairs))
            terms = [*self.pairs, *((name,) for name in self.widths if name not in paired)]
            gains = {term: self.fit.gain_from_keeping([term]) for term in terms}
            weak = [term for term in terms if not self._stays(gains[term], term)]
            if not weak:
                return
            weakest = max(weak, key=lambda term: gains[term].chance)
            if len(weakest) == 2:
                del self.pairs[weakest]
            else:
                del self.widths[weakest[0]]
            self.fit = self._fitted()

    def _stand_in(self) -> str | None:
        """A parameter that is not needed once the others' effects may take finer shapes.

        A search ties parameters to each other, so an idle one can pass for a bend of another.
        """
        gains = {name: self.fit.gain_from_keeping(self._terms_of(name)) for name in self.widths}
        for name in sorted(gains, key=lambda name: -gains[name].chance)[:_DOUBTED]:
            finest = min(_FINE_WIDTH, self._count // (_ROWS_PER_COLUMN * len(self.widths)))
            columns = {term: self.columns(term) for term in self.fit.places}
            for other, width in self.widths.items():
                if other != name:
                    columns[other,] = self.shapes[other].columns[:, : max(width, finest)]
            finer = Regression(columns, self._y, self._weights)
            gain = finer.gain_from_keeping(self._terms_of(name))
            if gain.chance * len(self.shapes) > _ALPHA:
                return name
        return None

    def _terms_of(self, name: str) -> list[Term]:
        return [term for term in self.fit.places if name in term]

    def _has_room(self, columns: int) -> bool:
        return self.fit.width + columns <= min(_MOST_COLUMNS, self._count - 2)

    def _fitted(self) -> Regression[Term]:
        terms = [*((name,) for name in self.widths), *self.pairs]
        return Regression({t: self.columns(t) for t in terms}, self._y, self._weights)


def _pairs_of(parameters: Sized) -> int:
    return math.comb(len(parameters), 2)


def _plain_width(shape: Shape) -> int:
    """Enough for a minimum in the middle of a range, or for each of a few values."""
    return shape.pair_width or shape.widths[0]


class _Probes:
    """A quick look at how each parameter, and each pair, goes with what is still unexplained."""

    def __init__(self, shapes: Mapping[str, Shape], count: int) -> None:
        self._names = list(shapes)
        self._can_pair = np.array([shape.pair_width > 0 for shape in shapes.values()])
        blocks = [shape.columns[:, : _plain_width(shape)] for shape in shapes.values()]
        self._widths = np.array([block.shape[1] for block in blocks], dtype=int)
        self._starts = np.cumsum(self._widths) - self._widths
        columns = np.column_stack([np.empty((count, 0)), *blocks]).astype(np.float32)
        columns -= columns.mean(axis=0)
        self._columns = columns / (columns.std(axis=0) + 1e-6)
        self._pair_sizes = (self._columns**2).T @ self._columns**2 + 1e-6

    def promising(self, residuals: Floats, known: Mapping[str, int]) -> list[str]:
        if not self._names:
            return []
        scores = (_standardised(residuals) @ self._columns) ** 2 / len(residuals) - 1
        scores = np.add.reduceat(scores, self._starts) / np.sqrt(self._widths)
        ranked = [self._names[index] for index in np.argsort(-scores)]
        return [name for name in ranked if name not in known][: _TRIED + len(known)]

    def promising_pairs(self, residuals: Floats, known: Collection[Term]) -> list[Term]:
        if len(self._names) < 2:
            return []
        sums = (self._columns.T * _standardised(residuals)) @ self._columns
        scores = sums**2 / self._pair_sizes - 1
        for side in (0, 1):
            scores = np.add.reduceat(scores, self._starts, axis=side)
        scores /= np.sqrt(np.outer(self._widths, self._widths))
        a, b = np.nonzero(np.triu(np.outer(self._can_pair, self._can_pair), 1))
        best = np.argsort(-scores[a, b])[: _TRIED + len(known)]
        pairs: list[Term] = [(self._names[a[place]], self._names[b[place]]) for place in best]
        return [pair for pair in pairs if pair not in known]


def _standardised(residuals: Floats) -> np.ndarray:
    return np.asarray(residuals / (residuals.std() or 1.0), dtype=np.float32)
