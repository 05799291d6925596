"""table + Spec + Rule + StoredFit → Fit, without learning."""

from dataclasses import replace
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from otr_core.analysis import stored
from otr_core.analysis.adjustment import Adjustment
from otr_core.analysis.fit import Fit
from otr_core.analysis.further import Further
from otr_core.basics.arrays import Ints
from otr_core.basics.spec import Spec
from otr_core.evidence.evaluation import Evaluation
from otr_core.evidence.held_out import HeldOut
from otr_core.evidence.overlap import Overlap
from otr_core.rules.checks import require
from otr_core.rules.rule import Rule
from otr_core.scoring.crossfit import ScoredStudy, stage_sample, with_nuisances
from otr_core.scoring.scores import Scores
from otr_core.tables.mapping import build_study
from otr_core.tables.study import Study

MISFIT = "the results are not those of this table"


class Restored(Fit):
    """Its nuisance estimates may be another release's, so it must not lend them to a new fit."""


def restore(table: pd.DataFrame, spec: Spec, rule: Rule, kept: stored.StoredFit) -> Restored | None:
    """None if the results do not belong to the table as this release reads it."""
    study = build_study(table, spec)
    try:
        return _fit(study, rule, kept)
    except (ValueError, LookupError):
        return None


def _fit(study: Study, rule: Rule, kept: stored.StoredFit) -> Restored:
    adjustment = _adjustment(study, kept.adjustment)
    whole, study = adjustment.whole, adjustment.whole.study
    for known, learned in zip(study.stages, rule.stages, strict=True):
        names = known.encoder.select(known.rule_columns).names
        require((known.arms, names) == (learned.arms, learned.encoder.names), MISFIT)
    earlier = [
        _scores(study, index, kept.adjustment.nuisances, own)
        for index, own in enumerate(kept.earlier_scores)
    ]
    priced = zip(study.stages, [*earlier, whole.last], kept.prices, strict=True)
    scores = tuple(replace(own, prices=prices) for _, own, prices in priced)
    for choice in kept.fixed.values():
        _require_shape((len(study),), choice.value, choice.cost)
    evaluation, by_method = None, {}
    if (tested := kept.evaluation) and rule.verdict:
        by_method = tested.by_method or {rule.method: tested.held}
        for held in (tested.held, *tested.by_method.values()):
            _check_held_out(study, held)
        _require_shape((len(study),), tested.current)
        best = {choice.arms: choice for choice in kept.fixed.values()}[tested.best]
        evaluation = Evaluation(study, tested.held, rule.verdict, tested.current, best)
    further = []
    for outcome, each in zip(study.further, kept.further, strict=True):
        scored = _scored(replace(study, outcome=outcome, further=()), each.nuisances)
        _require_places(each.row, len(study))
        _require_places(each.chosen, scored.last.arms)
        its = replace(adjustment, scored=(scored,), untrimmed=None)
        further.append(Further(its, each.row, each.chosen, each.is_weighed))
    return Restored(rule, adjustment, scores, kept.fixed, evaluation, by_method, tuple(further))


def _adjustment(everyone: Study, kept: stored.StoredAdjustment) -> Adjustment:
    study = _study(everyone, kept)
    overlap = tuple(
        Overlap(
            pd.DataFrame(own.arms, pd.Index(stage.arms, name="arm")),
            tuple(map(_finding, own.findings)),
            own.closed,
            own.trimmed,
        )
        for stage, own in zip(study.stages, kept.overlap, strict=True)
    )
    return Adjustment(
        scored=(_scored(study, kept.nuisances),),
        overlap=overlap,
        learned_bars=kept.learned_bars,
        notes=tuple(map(_finding, kept.notes)),
        untrimmed=_adjustment(everyone, kept.untrimmed) if kept.untrimmed else None,
        by_term=None if kept.by_term is None else pd.DataFrame(kept.by_term),
        changes=tuple(map(_finding, kept.changes)),
    )


def _study(everyone: Study, kept: stored.StoredAdjustment) -> Study:
    places = pd.Index(everyone.units.row).get_indexer(pd.Index(kept.row))
    _require_places(places, len(everyone))
    study = everyone.take(places)
    require(stored.fingerprint(study) == kept.fingerprint, MISFIT)
    reasons = [(_finding(why), rows) for why, rows in kept.left_out]
    excluded = [pd.DataFrame({"row": rows, "reason": why.reason}) for why, rows in reasons]
    return replace(
        study,
        stages=tuple(replace(stage, bars=stage.bars + kept.outside) for stage in study.stages),
        excluded=pd.concat([study.excluded, *excluded], ignore_index=True),
        left_out=(*study.left_out, *(why for why, _ in reasons)),
    )


def _scored(study: Study, kept: stored.StoredNuisances) -> ScoredStudy:
    _require_shape((len(study),), kept.fold, kept.response, kept.completeness)
    _require_places(kept.fold, len(study))
    last = _scores(study, len(study.stages) - 1, kept, kept.last)
    return ScoredStudy(study, kept.fold, kept.response, kept.completeness, kept.propensities, last)


def _scores(
    study: Study, index: int, nuisances: stored.StoredNuisances, kept: stored.StoredScores
) -> Scores:
    sample = stage_sample(study, study.stages[index], nuisances.response, nuisances.fold)
    bounded = np.maximum(nuisances.propensities[index], kept.floor)
    _require_shape((len(sample.arm), sample.arms), bounded, kept.predictions)
    _require_shape(sample.arm.shape, kept.response)
    return with_nuisances(replace(sample, response=kept.response), bounded, kept.predictions, {})


def _finding(kept: stored.StoredFinding) -> Any:
    return msgspec.convert(kept.fields, stored.FINDINGS[kept.kind])


def _check_held_out(study: Study, held: HeldOut) -> None:
    for stage, advised in zip(study.stages, held.stages, strict=True):
        people, arms = len(advised.row), len(stage.arms)
        _require_shape((people,), advised.row, advised.block, advised.chosen)
        _require_shape((people, arms), advised.predicted, advised.doubly_robust)
        _require_places(advised.row, len(study))
        _require_places(advised.chosen, arms)
    _require_shape(held.row.shape, held.value, held.cost)


def _require_shape(shape: tuple[int, ...], *arrays: np.ndarray) -> None:
    require(all(array.shape == shape for array in arrays), MISFIT)


def _require_places(places: Ints, count: int) -> None:
    require(bool(((places >= 0) & (places < count)).all()), MISFIT)
