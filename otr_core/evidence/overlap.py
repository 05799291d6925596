"""Did people alike get different arms? Without that, the arms cannot be compared."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from otr_core.basics.arrays import Floats, one_hot
from otr_core.findings import Finding
from otr_core.findings.evidence import NoOverlap, WeakArm, WeakOverlap, WeightsCapped
from otr_core.rules.basis import Basis, Term
from otr_core.rules.encoder import Encoder
from otr_core.rules.stage import Bar
from otr_core.scoring.crossfit import ScoredStudy, propensity_floor, rarity_limits
from otr_core.tables.study import Stage

# Overlap fails broadly if most people had only one realistic arm, or if the covariates leave less
# than this share of the uncertainty about who got what.
LEAST_UNCERTAINTY = 0.15
UNLIKELY = 0.2  # of the arm's overall share: 10% with two equal arms
NOTABLE_SHARE = 0.05  # of people for whom an arm was unlikely
WEAK_EFFECTIVE_SHARE = 0.5
EDGE_BY_CHANCE = 1e-4
BINS = 40
BLOCK_ROWS = 50_000


@dataclass(frozen=True, eq=False)
class Overlap:
    arms: pd.DataFrame  # a row per arm: its size before and after weighting, and its chances
    findings: tuple[Finding, ...]
    closed: tuple[str, ...]  # the arms that some people cannot be given, for lack of cases
    trimmed: bool  # whether these are only the people who can be compared

    @property
    def fails(self) -> bool:
        return any(finding.severity == "serious" for finding in self.findings)


def assess_overlap(scored: ScoredStudy, index: int, bars: tuple[Bar, ...]) -> Overlap:
    stage, chances = scored.study.stages[index], scored.propensities[index]
    weights, base = _weights(scored, index)
    rare = chances < rarity_limits(chances)
    for bar in bars:
        rare[:, bar.arm] |= stage.encoder.meets(bar.when, stage.x)[stage.reached]
    unlikely = (rare | (chances < UNLIKELY * chances.mean(0))).mean(0)
    if not stage.randomized:
        unlikely = np.maximum(unlikely, _beyond_range(stage))
    table = pd.DataFrame(
        {
            "people": (weights > 0).sum(0),
            "effective_size": _effective(weights),
            "lowest_chance": chances.min(0),
            "highest_chance": chances.max(0),
            "share_unlikely": unlikely,
            "share_unsupported": rare.mean(0),
        },
        pd.Index(stage.arms, name="arm"),
    )
    at = stage.treatment, index + 1 if len(scored.study.stages) > 1 else None
    uncertainty = (1 - (chances**2).sum(1).mean()) / (1 - (chances.mean(0) ** 2).sum())
    no_choice = float(((~rare).sum(1) < 2).mean())
    findings: list[Finding] = []
    if no_choice > 0.5 or uncertainty < LEAST_UNCERTAINTY:
        findings.append(NoOverlap(*at))
    else:
        kept = _effective(weights) / _effective(base)
        weak = (unlikely > NOTABLE_SHARE) | (kept < WEAK_EFFECTIVE_SHARE)
        details = tuple(
            WeakArm(arm, people, size, share if share > NOTABLE_SHARE else None)
            for arm, people, size, share in table.loc[weak, list(WeakArm._fields[1:])].itertuples()
        )
        if details:
            findings.append(WeakOverlap(*at, details))
    raised = (chances < propensity_floor(stage, chances)) & (weights > 0)
    if raised.any():
        findings.append(WeightsCapped(*at, int(raised.sum())))
    closed = tuple(dict.fromkeys(stage.arms[bar.arm] for bar in bars))
    return Overlap(table, tuple(findings), closed, any(bar.learned for bar in stage.bars))


def _beyond_range(stage: Stage) -> Floats:
    """(arms,) the largest share of people who lie past everyone on an arm in some number, if chance
    does not explain it. A smooth model of who got what can miss such an edge."""
    rows = np.arange(len(stage.arm))[stage.reached][:BLOCK_ROWS]
    (values, levels), arm = stage.features.take(rows), stage.arm[rows]
    x, shares = values[:, levels == 0], np.zeros(len(stage.arms))
    for each in np.unique(arm) if x.size else ():
        own = x[arm == each]
        below, above = x < np.fmin.reduce(own), x > np.fmax.reduce(own)
        share = max(below.sum(0).max(), above.sum(0).max()) / len(x)
        if (1 - share) ** len(own) * 2 * x.shape[1] * len(shares) < EDGE_BY_CHANCE:
            shares[each] = share
    return shares


def chance_histogram(scored: ScoredStudy, index: int) -> pd.DataFrame:
    """For each arm, how the chance of getting it is spread among those who did and did not."""
    stage, chances = scored.study.stages[index], scored.propensities[index]
    edges, tables = np.linspace(0, 1, BINS + 1), []
    for arm, label in enumerate(stage.arms):
        got = stage.arm[stage.reached] == arm
        got_it, others = (
            np.histogram(chances[who, arm].clip(0, 1), edges)[0] for who in (got, ~got)
        )
        columns = {"low": edges[:-1], "high": edges[1:], "got_it": got_it, "got_another": others}
        tables.append(pd.DataFrame({"arm": label, **columns}))
    return pd.concat(tables, ignore_index=True)


def balance(scored: ScoredStudy, index: int) -> pd.DataFrame:
    """Per term, the widest gap between two arms' means in standard deviations, before and after
    weighting by the chance of the arm."""
    stage = scored.study.stages[index]
    features = stage.features.take(stage.reached)
    basis = Basis.linear(features)
    both = np.hstack([w / w.sum(0) for w in _weights(scored, index)])
    blocks = (slice(at, at + BLOCK_ROWS) for at in range(0, len(both), BLOCK_ROWS))
    means = np.sum([basis.expand(features.values[rows]).T @ both[rows] for rows in blocks], axis=0)
    after, before = (np.ptp(half, axis=1) for half in np.split(means, 2, axis=1))
    table = pd.DataFrame(
        {"covariate": term_names(basis, stage.encoder), "before": before, "after": after}
    )
    return table.sort_values("before", ascending=False, ignore_index=True)


def term_names(basis: Basis, encoder: Encoder) -> list[str]:
    """The terms of a linear basis, in the user's words."""
    names = []
    for source, term, point in zip(basis.source, basis.term, basis.point, strict=True):
        column = encoder.inputs[source]
        level = column.show(point if term == Term.LEVEL else np.nan)
        names.append(column.name if term == Term.VALUE else f"{column.name} is {level}")
    return names


def _weights(scored: ScoredStudy, index: int) -> tuple[Floats, Floats]:
    """(rows, arms) each person's weight in their own arm, with and without inverse chances."""
    stage, chances = scored.study.stages[index], scored.propensities[index]
    given = one_hot(stage.arm[stage.reached], len(stage.arms))
    base = given * scored.study.units.weight[stage.reached, None]
    return base / np.maximum(chances, propensity_floor(stage, chances)), base


def _effective(weights: Floats) -> Floats:
    return weights.sum(0) ** 2 / (weights**2).sum(0)
