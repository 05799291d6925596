"""How far each leaf of a readable tree can be trusted, and how stable the tree is."""

import time
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from msgspec import structs

from otr_core.basics.arrays import Floats, Ints
from otr_core.basics.run import Progress, Run
from otr_core.engines.tree_limits import Limits
from otr_core.learners.exact_tree import TREE
from otr_core.learners.method import Method, Options
from otr_core.learners.registry import method_and_options
from otr_core.rules.model import Model
from otr_core.rules.outcome import Scale
from otr_core.rules.stage import StageRule
from otr_core.rules.trees import LEAF, Trees
from otr_core.scoring.scores import Scores
from otr_core.tables.study import Study

FEWEST_PER_ARM = 5  # in a leaf, for an interval
NOISE_DRAWS = 20
# What chance can produce, in standard errors, hardly grows beyond this many rows and clusters.
NOISE_ROWS, NOISE_CLUSTERS = 3000, 300
NOISE_WORK = 0.1  # estimated seconds per draw
RESAMPLES = 40
RESAMPLE_SECONDS = 3.0  # for each exact search


class Stability(NamedTuple):
    """Shares of bootstrap resamples, or of people averaged over them."""

    resamples: int
    columns: dict[str, float]  # how often each covariate is used, the most frequent first
    same_columns: float  # how often exactly this tree's covariates are
    agreement: float  # people who get the same advice as from this tree
    agreement_by_leaf: dict[int, float]  # by node


@dataclass(frozen=True, eq=False)
class TreeEvidence:
    """Computed on demand, from the rows that the tree was learned on."""

    rule: StageRule
    tree: Trees  # its model
    scale: Scale
    scores: Scores  # with only the features that the tree may use
    x: Floats  # the same rows, as the rule reads them
    method: Method
    options: Options
    run: Run

    @classmethod
    def of(
        cls, study: Study, index: int, method: str, rule: StageRule, scores: Scores
    ) -> "TreeEvidence | None":
        """For the stage at `index`, if its rule is one readable tree that `method` learned."""
        if (tree := rule.model.tree) is None:
            return None
        spec, stage = study.spec, study.stages[index]
        settings = spec.options if method == spec.method else {}
        if method == TREE.name:
            settings = {**settings, "time_budget": RESAMPLE_SECONDS}
        learner, options = method_and_options(method, settings)
        usable = replace(scores, features=scores.features.select(stage.usable), prices=rule.prices)
        x = stage.rule_x[stage.reached]
        return cls(rule, tree, study.outcome.scale, usable, x, learner, options, Run(spec.seed))

    @cached_property
    def leaves(self) -> pd.DataFrame:
        """A row per leaf, left to right, indexed by node.

        `advantage` is the leaf's mean gain from its `arm` over the next best, `against`, in the
        outcome's units and before costs. The search picked these leaves because it looks large,
        so `low` lies as many standard errors below it as a search of pure noise can reach.
        The interval is blank where either arm has too few people.
        """
        scores, tree, arms = self.scores, self.tree, self.rule.arms
        unbarred, table = structs.replace(self.rule, bars=()), {}
        for node in (node for node in tree.paths() if tree.feature[node] == LEAF):
            rows = np.flatnonzero(self._leaf == node)
            (arm,), _, (net,) = unbarred.decide(self.x[rows[:1]])
            other = max((a for a in range(len(arms)) if a != arm), key=net.__getitem__)
            benefit = scores.doubly_robust[rows, arm] - scores.doubly_robust[rows, other]
            mean = scores.units.take(rows).mean(benefit)
            found, low, high = self.scale.gain(mean, len(arms) - 1), np.nan, np.nan
            if min(mean.clusters, *tree.counts[node, [arm, other]]) >= FEWEST_PER_ARM:
                low, high = min(found.low, found.estimate - self._reach * found.se), found.high
            share = float(scores.units.weight[rows].sum()) / len(self.x)
            table[node] = len(rows), share, arms[arm], arms[other], found.estimate, low, high
        columns = ["people", "share", "arm", "against", "advantage", "low", "high"]
        return pd.DataFrame.from_dict(table, "index", columns=columns).rename_axis("node")

    def stability(self, progress: Progress | None = None, seconds: float = 30) -> Stability:
        """Learns the tree again on resamples of whole clusters, beginning none after `seconds`."""
        run, units = Run(self.run.seed, progress, message="Resampling"), self.scores.units
        rng, deadline = self.run.rng("tree stability"), time.monotonic() + seconds
        advice, names = self.rule.decide(self.x).arm, self.rule.encoder.names
        same, used = np.zeros(len(advice)), list[set[int]]()
        while len(used) < RESAMPLES and (not used or time.monotonic() < deadline):
            run.report(done := len(used) / RESAMPLES)
            copies = np.rint(units.resample(rng) / units.weight).astype(np.int64)
            drawn = self.scores.take(np.repeat(np.arange(len(units)), copies))
            model = self.method.learn(drawn, self.options, run.part(done, done))
            same += structs.replace(self.rule, model=model).decide(self.x).arm == advice
            used.append(_columns(model))
        counts = pd.Series([names[j] for columns in used for j in sorted(columns)]).value_counts()
        same /= len(used)
        return Stability(
            resamples=len(used),
            columns=(counts / len(used)).to_dict(),
            same_columns=used.count(_columns(self.rule.model)) / len(used),
            agreement=float(np.average(same, weights=units.weight)),
            agreement_by_leaf={
                node: float(np.average(same, weights=units.weight * (self._leaf == node)))
                for node in np.unique(self._leaf).tolist()
            },
        )

    @cached_property
    def _leaf(self) -> Ints:
        return self.tree.leaves(self.x)[0]

    @cached_property
    def _reach(self) -> float:
        """The largest advantage, in standard errors, in 19 of 20 trees this deep fitted to noise.

        Noise is two arms' residual scores, with each cluster's sign flipped at random. Choosing
        flatters a leaf most when there is nothing to find, so this errs on the safe side.
        """
        from otr_core.engines.exact import find_tree

        depth = max(map(len, self.tree.paths().values()))
        if not depth:
            return 0.0
        rng, units = self.run.rng("tree noise"), self.scores.units
        present = np.unique(units.cluster)
        kept = max(NOISE_ROWS * len(present) // len(units), NOISE_CLUSTERS)
        rows = np.flatnonzero(np.isin(units.cluster, rng.permutation(present)[:kept]))
        units, features = units.take(rows), self.scores.features.take(rows)
        noise = self.scores.doubly_robust[rows] - self.tree.values[self._leaf[rows]]
        smallest = np.unique(self._leaf, return_counts=True)[1].min() / len(self.x)
        limits = Limits(depth, max(int(min(smallest, 0.05) * len(rows)), 1), work=NOISE_WORK)
        largest = np.zeros(NOISE_DRAWS)
        for draw in range(NOISE_DRAWS):
            signs = rng.choice([-1.0, 1.0], units.cluster_count)[units.cluster, None]
            rewards = signs * noise[:, rng.choice(self.scores.arms, 2, replace=False)]
            found = find_tree(features, rewards, units.weight, limits, self.run).trees
            leaf, benefit = found.leaves(features.values)[0], rewards[:, 1] - rewards[:, 0]
            for node in np.unique(leaf):
                mean = units.take(leaf == node).mean(benefit[leaf == node])
                if mean.clusters >= FEWEST_PER_ARM and mean.se > 1e-6 * abs(mean.value):
                    largest[draw] = max(largest[draw], abs(mean.value) / mean.se)
        # The 95% point of a Gumbel distribution, which is steadier than that of so few draws.
        return float(largest.mean() + 1.87 * largest.std(ddof=1))


def _columns(model: Model) -> set[int]:
    return set() if model.tree is None else set(model.tree.feature.tolist()) - {LEAF}
