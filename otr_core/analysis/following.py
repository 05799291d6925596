"""With a `period`: looks for an effect that changed, and learns from the terms since."""

from dataclasses import replace

import numpy as np
import pandas as pd

from otr_core.analysis.adjustment import Adjustment, adjust
from otr_core.basics.arrays import Bools
from otr_core.basics.run import Run
from otr_core.evidence.terms import TermEvidence
from otr_core.findings.terms import BeforeChange, EffectChanged
from otr_core.rules.programs import Programs
from otr_core.rules.stage import Bar
from otr_core.scoring.supplied import Estimators
from otr_core.tables.study import Study
from otr_core.tables.terms import read_terms

FEWEST_TO_FOLLOW = 200  # people or clusters since a change
FEWEST_PER_ARM = 2


def adjust_over_time(
    study: Study, earlier: Adjustment | None, run: Run, estimators: Estimators
) -> Adjustment:
    if study.spec.period is None:
        return adjust(study, earlier, run, estimators)
    adjustment = adjust(study, earlier, run.part(0, 0.7), estimators)
    study, stage = adjustment.whole.study, adjustment.whole.study.stages[0]
    terms = read_terms(study.source, study.spec).pooled()
    evidence = TermEvidence.of(stage, terms, adjustment.whole.last, study.outcome.scale)
    changes, followed = evidence.changes(), None
    latest = max((change.term for change in changes), default=0)
    if latest and _suffice(study, since := terms.code >= latest):
        followed = terms.labels[latest]
        recent = _since(adjustment, since, followed)
        adjustment = adjust(recent, None, run.part(0.7, 1), estimators)
    programs, period = Programs.of(stage.treatment, stage.arms), str(study.spec.period)
    bars, findings = list(adjustment.learned_bars[0]), []
    for program, term, fell, stopped in changes:
        findings.append(EffectChanged(period, program, terms.labels[term], fell, stopped, followed))
        if stopped:
            arms = np.flatnonzero(programs.named(program, "period")[1]).tolist()
            reason = f"“{program}” has shown no benefit since {terms.labels[term]}"
            bars += [Bar(arm, (), reason, learned=True) for arm in arms]
    return replace(
        adjustment, learned_bars=(tuple(bars),), by_term=evidence.table(), changes=tuple(findings)
    )


def _suffice(study: Study, rows: Bools) -> bool:
    stage, recorded = study.stages[0], rows & ~np.isnan(study.outcome.values)
    sizes = np.bincount(stage.arm[recorded], minlength=len(stage.arms))
    people = len(np.unique(study.units.cluster[recorded]))
    return people >= FEWEST_TO_FOLLOW and bool(sizes.min() >= FEWEST_PER_ARM)


def _since(adjustment: Adjustment, since: Bools, term: str) -> Study:
    """Everyone from `term` on. Who of them can be compared is a question to ask afresh."""
    study = (adjustment.untrimmed or adjustment).whole.study
    code = read_terms(study.source, study.spec).code
    rows = code >= code[np.isin(study.units.row, adjustment.whole.study.units.row[since])].min()
    why = BeforeChange(int((~rows).sum()), term)
    numbers = study.whole.table.row_numbers(study.units.row[~rows])
    excluded = pd.concat([study.excluded, pd.DataFrame({"row": numbers, "reason": why.reason})])
    return replace(
        study.take(rows),
        excluded=excluded.sort_values("row", ignore_index=True),
        left_out=(*study.left_out, why),
    )
