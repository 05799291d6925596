"""Who the rows are. Every split, subsample and standard error goes through here."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from otr_core.basics.arrays import Floats, Ints, Rows
from otr_core.basics.estimate import Estimate


@dataclass(frozen=True, eq=False)
class Units:
    row: Ints  # position in the user's table
    weight: Floats  # positive, with mean 1
    cluster: Ints  # an index below `cluster_count`; a row of its own when nothing is clustered
    cluster_count: int  # in the whole study, so that estimates on subsets can be subtracted

    @classmethod
    def independent(cls, count: int) -> "Units":
        return cls(np.arange(count), np.ones(count), np.arange(count), count)

    def __len__(self) -> int:
        return len(self.row)

    @cached_property
    def clusters(self) -> int:
        """How many these rows belong to."""
        return int(np.count_nonzero(np.bincount(self.cluster)))

    def take(self, rows: Rows) -> "Units":
        weight = self.weight[rows]
        weight = weight / weight.mean() if len(weight) else weight
        return Units(self.row[rows], weight, self.cluster[rows], self.cluster_count)

    def estimate(self, value: float, influence: Floats) -> Estimate:
        """Wrap a statistic whose error is about the weighted mean of `influence` (rows,)."""
        totals = np.bincount(self.cluster, self.weight * influence / len(self), self.cluster_count)
        return Estimate(float(value), np.asarray(totals, np.float64), self.clusters)

    def mean(self, values: Floats) -> Estimate:
        value = float(self.weight @ values) / len(self)
        return self.estimate(value, values - value)

    def folds(self, count: int, rng: np.random.Generator, strata: Ints | None = None) -> Ints:
        """A fold for each row. Clusters stay whole, and each stratum is dealt out evenly."""
        _, first, member = np.unique(self.cluster, return_index=True, return_inverse=True)
        order = rng.permutation(len(first))
        if strata is not None:
            # Strata go in order of appearance, so that their names change nothing.
            _, appears, stratum = np.unique(strata, return_index=True, return_inverse=True)
            order = order[np.argsort(appears[stratum[first]][order], kind="stable")]
        fold = np.empty(len(first), np.int64)
        fold[order] = np.arange(len(first)) % count
        return fold[member]

    def resample(self, rng: np.random.Generator) -> Floats:
        """Row weights of one bootstrap resample of whole clusters."""
        present, member = np.unique(self.cluster, return_inverse=True)
        drawn = np.bincount(rng.integers(len(present), size=len(present)), minlength=len(present))
        return self.weight * drawn[member]
