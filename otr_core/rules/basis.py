"""From coded covariates to the dense, standardized columns that smooth models read."""

from enum import IntEnum

import numpy as np
from msgspec import Struct, field

from otr_core.basics.arrays import Features, Floats, Ints
from otr_core.rules.checks import require


class Term(IntEnum):
    VALUE = 0  # the number itself
    LEVEL = 1  # 1 if the category is the level `point`
    BLANK = 2  # 1 if the cell is blank
    HINGE = 3  # how far the number lies above `point`, or 0


class Basis(Struct, frozen=True, eq=False):
    """Terms of one covariate each, as (term − centre) / scale, then products of two of them.

    A term of a blank cell stands at its centre, so it adds nothing.
    """

    source: Ints  # (terms,) the covariate's column
    term: Ints
    point: Floats
    centre: Floats
    scale: Floats
    products: Ints = field(default_factory=lambda: np.empty((0, 2), np.int64))  # (pairs, 2)

    @classmethod
    def linear(cls, features: Features) -> "Basis":
        """Each number, each level that occurs, and an indicator where there are blanks."""
        terms: list[tuple[int, Term, float]] = []
        for column, levels in enumerate(features.levels):
            values = features.values[:, column]
            known = values[~np.isnan(values)]
            if len(known) and known.min() < known.max():
                seen = np.unique(known) if levels else np.empty(0)
                coded = [(column, Term.LEVEL, code) for code in seen[int(len(seen) == 2) :]]
                terms += coded or [(column, Term.VALUE, 0.0)]
            if 0 < len(known) < len(values):
                terms.append((column, Term.BLANK, 0.0))
        return cls.standardized(features.values, terms)

    @classmethod
    def standardized(cls, x: Floats, terms: list[tuple[int, Term, float]]) -> "Basis":
        """The (column, term, point) triples, centred and scaled on the rows of `x`."""
        source, term, point = np.array(terms, np.float64).reshape(-1, 3).T
        ones = np.ones(len(terms))
        plain = cls(source.astype(np.int64), term.astype(np.int64), point.copy(), 0 * ones, ones)
        raw = plain.raw(x)
        centre, scale = raw.mean(0), raw.std(0)
        if (gappy := np.isnan(centre)).any():
            centre[gappy], scale[gappy] = np.nanmean(raw[:, gappy], 0), np.nanstd(raw[:, gappy], 0)
        return cls(plain.source, plain.term, plain.point, centre, np.where(scale > 0, scale, 1.0))

    @property
    def width(self) -> int:
        return len(self.source) + len(self.products)

    def select(self, terms: Ints) -> "Basis":
        """These terms alone, without products."""
        point, centre, scale = (array[terms] for array in (self.point, self.centre, self.scale))
        return Basis(self.source[terms], self.term[terms], point, centre, scale)

    def raw(self, x: Floats) -> Floats:
        raw = x[:, self.source]
        # NumPy is slow to compare with an enum, and fits ask for many small designs.
        if (level := np.flatnonzero(self.term == Term.LEVEL.value)).size:
            codes = raw[:, level]
            raw[:, level] = (codes == self.point[level]) + 0 * codes  # a blank stays blank
        if (blank := np.flatnonzero(self.term == Term.BLANK.value)).size:
            raw[:, blank] = np.isnan(raw[:, blank])
        if (hinge := np.flatnonzero(self.term == Term.HINGE.value)).size:
            raw[:, hinge] = np.maximum(raw[:, hinge] - self.point[hinge], 0)
        return raw

    def expand(self, x: Floats) -> Floats:
        """(rows, width)"""
        columns = self.raw(x)
        columns -= self.centre
        columns /= self.scale
        columns[np.isnan(columns)] = 0
        if not len(self.products):
            return columns
        first, second = self.products.T
        return np.hstack([columns, columns[:, first] * columns[:, second]])

    def check(self, inputs: int) -> None:
        arrays = (self.source, self.term, self.point, self.centre, self.scale)
        require(all(a.shape == (self.source.size,) for a in arrays), "a basis is ragged")
        require(np.isin(self.source, range(inputs)).all(), "a basis reads a missing column")
        require(np.isin(self.term, list(Term)).all(), "a basis has an unknown term")
        require((self.scale > 0).all(), "a basis has no scale")
        require(self.products.shape[1:] == (2,), "a product needs two terms")
        require(np.isin(self.products, range(self.source.size)).all(), "a product lacks a term")
