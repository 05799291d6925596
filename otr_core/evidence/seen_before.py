"""Whether the people on whom a rule is checked are those that it was learned from."""

import numpy as np
import pandas as pd

from otr_core.basics.errors import InputError
from otr_core.findings import Finding
from otr_core.findings.evidence import MaybeSeenBefore, SeenBefore
from otr_core.rules.sketch import Sketch
from otr_core.tables.study import Study

MOST_COLUMNS = 12


def sketch_people(study: Study) -> Sketch | None:
    """From the most varied covariates. A yes/no outcome stays out, so that none can be guessed."""
    stage, outcome = study.stages[0], study.outcome
    variety = [len(np.unique(column)) for column in stage.x[:1000, : stage.covariates].T]
    inputs = [stage.encoder.inputs[at] for at in np.argsort(variety, kind="stable")[-MOST_COLUMNS:]]
    labels = [column.name for column in inputs if column.is_category]
    numbers = [column.name for column in inputs if not column.is_category]
    if outcome.event is not None or outcome.scale.kind == "number":
        numbers.append(study.whole.name(study.spec.outcome))
    return Sketch.of(*_records(study, labels, numbers)) if labels or numbers else None


def seen_before(sketch: Sketch | None, study: Study) -> list[Finding]:
    """Asks the user to make sure where the sketch cannot tell."""
    if sketch is None:
        return [MaybeSeenBefore()]
    try:
        if sketch.share_seen(*_records(study, list(sketch.labels), list(sketch.numbers))):
            return [SeenBefore()]
    except InputError:  # the table lacks one of its columns
        return [MaybeSeenBefore()]
    return [] if sketch.can_tell(len(study)) else [MaybeSeenBefore()]


def _records(
    study: Study, labels: list[str], numbers: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    source, index = study.source, range(len(study))
    return (
        pd.DataFrame({name: source.labels(name) for name in labels}, index),
        pd.DataFrame({name: source.input(name)[1] for name in numbers}, index),
    )
