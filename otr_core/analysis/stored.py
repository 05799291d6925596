"""What a fit learned beyond its rule, as plain data. With the table, it gives the fit again.

Users keep this in their projects. The structs here, those of `FINDINGS`, `HeldOut` and `Fixed` may
therefore gain fields with defaults, and must otherwise stay as they are.
"""

import hashlib
from typing import Any, get_args

import msgspec
import numpy as np
import pandas as pd
from msgspec import Struct

from otr_core.analysis.adjustment import Adjustment
from otr_core.analysis.fit import Fit
from otr_core.basics.arrays import Floats, Ints
from otr_core.evidence.comparators import Fixed
from otr_core.evidence.held_out import HeldOut
from otr_core.findings import Finding, evidence, terms
from otr_core.rules.stage import Bar
from otr_core.scoring.crossfit import ScoredStudy
from otr_core.scoring.scores import Scores
from otr_core.tables.study import Study

# Those that come of learning. The others follow from the table.
FINDINGS: dict[str, type[Finding]] = {
    "no_overlap": evidence.NoOverlap,
    "weak_overlap": evidence.WeakOverlap,
    "weights_capped": evidence.WeightsCapped,
    "outcome_unseen": evidence.OutcomeUnseen,
    "only_comparable": evidence.OnlyComparable,
    "not_comparable": evidence.NotComparable,
    "effect_changed": terms.EffectChanged,
    "before_change": terms.BeforeChange,
}
LEAVING_OUT = (evidence.NotComparable, terms.BeforeChange)
CHECKSUM_BYTES = 32

Columns = dict[str, list[str | int | float]]


class StoredFinding(Struct, frozen=True):
    kind: str  # in FINDINGS
    fields: dict[str, Any]


class StoredScores(Struct, frozen=True):
    response: Floats
    predictions: Floats
    floor: Floats  # (arms,) to which the propensities are raised


class StoredNuisances(Struct, frozen=True):
    fold: Ints
    response: Floats
    completeness: Floats
    propensities: tuple[Floats, ...]
    last: StoredScores


class StoredOverlap(Struct, frozen=True):
    arms: Columns
    findings: tuple[StoredFinding, ...]
    closed: tuple[str, ...]
    trimmed: bool


class StoredAdjustment(Struct, frozen=True):
    row: Ints  # the people's places in the table, in order of block
    fingerprint: bytes  # of how their cells were read
    left_out: tuple[tuple[StoredFinding, Ints], ...]  # by learning, with the file's row numbers
    outside: tuple[Bar, ...]  # for the people who cannot be compared
    nuisances: StoredNuisances
    overlap: tuple[StoredOverlap, ...]
    learned_bars: tuple[tuple[Bar, ...], ...]
    notes: tuple[StoredFinding, ...]
    changes: tuple[StoredFinding, ...]
    by_term: Columns | None
    untrimmed: "StoredAdjustment | None"


class StoredEvaluation(Struct, frozen=True):
    held: HeldOut
    current: Floats
    best: tuple[int, ...]  # the arms of the best single choice
    by_method: dict[str, HeldOut]  # empty unless methods were compared


class StoredFurther(Struct, frozen=True):
    nuisances: StoredNuisances
    row: Ints
    chosen: Ints
    is_weighed: bool


class StoredFit(Struct, frozen=True):
    adjustment: StoredAdjustment
    earlier_scores: tuple[StoredScores, ...]  # of each stage before the last
    prices: tuple[Floats, ...]  # per stage
    fixed: dict[str, Fixed]
    evaluation: StoredEvaluation | None
    further: tuple[StoredFurther, ...]


def encode(fit: Fit) -> bytes:
    """A SHA-256 checksum, then MessagePack."""
    evaluation = None
    if tested := fit.evaluation:
        compared = fit.by_method if len(fit.by_method) > 1 else {}
        evaluation = StoredEvaluation(tested.held, tested.current, tested.best.arms, compared)
    stored = StoredFit(
        adjustment=_adjustment(fit.adjustment),
        earlier_scores=tuple(map(_scores, fit.scores[:-1])),
        prices=tuple(scores.prices for scores in fit.scores),
        fixed=fit.fixed,
        evaluation=evaluation,
        further=tuple(
            StoredFurther(_nuisances(each.adjustment.whole), each.row, each.chosen, each.is_weighed)
            for each in fit.further
        ),
    )
    body = msgspec.msgpack.encode(stored, enc_hook=_from_numpy)
    return hashlib.sha256(body).digest() + body


def decode(data: bytes) -> StoredFit:
    """Raises ValueError if it is damaged."""
    body = memoryview(data)[CHECKSUM_BYTES:]
    if hashlib.sha256(body).digest() != data[:CHECKSUM_BYTES]:
        raise ValueError("its content does not match its checksum")
    return msgspec.msgpack.decode(body, type=StoredFit, dec_hook=_to_numpy)


def fingerprint(study: Study) -> bytes:
    """Of the people as they are coded. Single precision hides how a machine rounds."""
    arrays: list[Any] = [study.units.weight, study.units.cluster]
    for outcome in (study.outcome, *study.further):
        arrays += [outcome.values, outcome.event, outcome.competing]
    for stage in study.stages:
        arrays += [stage.arm, *stage.x.T]
    digest = hashlib.sha256()
    for values in (array for array in arrays if array is not None):
        digest.update(np.nan_to_num(values + 0.0, nan=np.pi).astype("<f4").tobytes())
    return digest.digest()


def _adjustment(adjustment: Adjustment) -> StoredAdjustment:
    study, by_term = adjustment.whole.study, adjustment.by_term
    return StoredAdjustment(
        row=study.units.row,
        fingerprint=fingerprint(study),
        left_out=tuple(
            (_finding(why), study.excluded.row[study.excluded.reason == why.reason].to_numpy(int))
            for why in study.left_out
            if isinstance(why, LEAVING_OUT)
        ),
        outside=tuple(bar for bar in study.stages[0].bars if bar.learned),
        nuisances=_nuisances(adjustment.whole),
        overlap=tuple(
            StoredOverlap(_columns(o.arms), tuple(map(_finding, o.findings)), o.closed, o.trimmed)
            for o in adjustment.overlap
        ),
        learned_bars=adjustment.learned_bars,
        notes=tuple(map(_finding, adjustment.notes)),
        changes=tuple(map(_finding, adjustment.changes)),
        by_term=None if by_term is None else _columns(by_term),
        untrimmed=_adjustment(adjustment.untrimmed) if adjustment.untrimmed else None,
    )


def _nuisances(scored: ScoredStudy) -> StoredNuisances:
    return StoredNuisances(
        scored.fold, scored.response, scored.completeness, scored.propensities, _scores(scored.last)
    )


def _scores(scores: Scores) -> StoredScores:
    return StoredScores(scores.response, scores.predictions, scores.propensities.min(0))


def _finding(finding: Finding) -> StoredFinding:
    kinds = {kind: name for name, kind in FINDINGS.items()}
    return StoredFinding(kinds[type(finding)], msgspec.structs.asdict(finding))


def _columns(table: pd.DataFrame) -> Columns:
    return {str(name): column.tolist() for name, column in table.items()}


def _from_numpy(value: Any) -> Any:
    """An array is its shape, and its cells as little-endian 64-bit numbers."""
    if not isinstance(value, np.ndarray):
        return value.item()
    return value.dtype.kind, value.shape, value.astype(f"<{value.dtype.kind}8").tobytes()


def _to_numpy(wanted: Any, stored: Any) -> np.ndarray:
    kind, shape, cells = msgspec.convert(stored, tuple[str, tuple[int, ...], bytes])
    dtype = np.dtype(get_args(get_args(wanted)[1])[0])
    if kind not in ("f", "i", "u"):
        raise ValueError("an array does not hold numbers")
    return np.frombuffer(cells, f"<{kind}8").reshape(shape).astype(dtype, casting="same_kind")
