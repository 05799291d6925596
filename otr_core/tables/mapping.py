"""table + Spec → Study"""

from dataclasses import replace

import numpy as np
import pandas as pd
from msgspec import structs

from otr_core.basics.arrays import Floats, Ints
from otr_core.basics.errors import InputError
from otr_core.basics.limits import check_shape
from otr_core.basics.spec import Spec
from otr_core.basics.units import Units
from otr_core.columns import as_labels
from otr_core.findings import Finding
from otr_core.rules.arms import arm_index, per_arm
from otr_core.rules.conditions import in_words
from otr_core.rules.encoder import Encoder, Input
from otr_core.rules.stage import Bar
from otr_core.tables import mistakes
from otr_core.tables.exclusions import Selection, select_rows
from otr_core.tables.groups import grouping
from otr_core.tables.outcome import read_outcome
from otr_core.tables.source import Source
from otr_core.tables.study import Stage, Study
from otr_core.tables.treatment import known_propensities, quoted, read_arms, reference_arm

FEWEST_CLUSTERS = 10

Column = tuple[Input, Floats]


def build_study(table: pd.DataFrame, spec: Spec) -> Study:
    """Everything that can be checked without fitting is checked here."""
    if not isinstance(table, pd.DataFrame):
        raise InputError("The table must be a pandas DataFrame; `read_table` makes one of a file.")
    if not len(table):
        raise InputError("The table has no rows.")
    check_shape(*table.shape)
    whole = Source.of(table, spec)
    _check_roles(whole, spec)
    selection = select_rows(whole, spec)
    source, findings = selection.source, list(selection.findings)
    units = _units(source, spec)
    stages = _stages(selection, spec, findings)
    outcome = read_outcome(source, spec, stages[0].arm)
    group = None if spec.group is None else grouping(*source.input(spec.group, keep_rare=True))
    study = Study(spec, table, units, outcome, stages, group, selection.excluded, ())
    findings += mistakes.in_study(study, source)
    return replace(study, findings=tuple(findings))


def _roles(source: Source, spec: Spec) -> dict[str, str]:
    """Each column has one place in time, so that nothing later can reach an earlier rule."""
    timeline: list[tuple[str, str]] = []
    for number, stage in enumerate(spec.decisions, 1):
        at = f" of stage {number}" * (len(spec.decisions) > 1)
        timeline += [(name, f"a covariate{at}") for name in stage.covariates]
        timeline += [(name, f"the treatment{at}") for name in stage.treatments]
    timeline += [(spec.outcome, "the outcome")] + [(e, "the event") for e in [spec.event] if e]
    roles: dict[str, str] = {}
    for name, role in timeline:
        if roles.setdefault(source.name(name), role) != role:
            first = roles[source.name(name)]
            raise InputError(f"“{name}” is both {first} and {role}. A column can have one role.")
    return roles


def check_groups(source: Source, spec: Spec, names: list[str]) -> None:
    """Groups must be known before the first decision."""
    roles = _roles(source, spec)
    first_stage = {source.name(name) for name in spec.decisions[0].covariates}
    for name in names:
        if source.name(name) in roles.keys() - first_stage:
            raise InputError(f"“{name}” cannot define groups: it is {roles[source.name(name)]}.")


def _check_roles(source: Source, spec: Spec) -> None:
    roles = _roles(source, spec)
    for name in spec.rule_covariates or ():
        if not roles.get(source.name(name), "").startswith("a covariate"):
            raise InputError(f"`rule_covariates` names “{name}”, which is not a covariate.")
    check_groups(source, spec, [*spec.subgroups, *filter(None, [spec.group])])
    for ban in spec.forbid:
        earlier = [n for s in spec.decisions[: ban.stage] for n in s.covariates]
        earlier += [n for s in spec.decisions[: ban.stage - 1] for n in s.treatments]
        for name in (source.name(condition.column) for condition in ban.when):
            if name in roles.keys() - {source.name(known) for known in earlier}:
                raise InputError(f"Eligibility cannot depend on “{name}”: it is {roles[name]}.")


def _units(source: Source, spec: Spec) -> Units:
    count = len(source.rows)
    weight = np.ones(count) if spec.weight is None else source.numbers(spec.weight)
    # Rounded, so that weights in any unit give the very same numbers.
    weight = (weight / weight.max()).astype(np.float32).astype(np.float64).clip(1e-30)
    cluster = np.arange(count)
    if spec.cluster is not None:
        cluster = pd.factorize(as_labels(source.column(spec.cluster)).codes)[0].astype(np.int64)
    clusters, needed = int(cluster.max()) + 1, max(FEWEST_CLUSTERS, 2 * spec.folds)
    if clusters < needed:
        what = "people" if spec.cluster is None else f"clusters in “{source.name(spec.cluster)}”"
        raise InputError(f"There are {clusters} {what}; {spec.folds} folds need at least {needed}.")
    return Units(source.rows, weight / weight.mean(), cluster, clusters)


def _stages(selection: Selection, spec: Spec, findings: list[Finding]) -> tuple[Stage, ...]:
    source, stages = selection.source, []
    history: dict[str, Column] = {}
    allowed = (
        None if spec.rule_covariates is None else {source.name(n) for n in spec.rule_covariates}
    )
    for number, decision in enumerate(spec.decisions, 1):
        for name in dict.fromkeys(map(source.name, decision.covariates)):
            column = source.input(name)
            if (useless := mistakes.useless_covariate(source, spec, *column)) is None:
                history[name] = column
            else:
                findings.append(useless)
        arms = read_arms(source, decision.treatments)
        bars = _bars(source, spec, number, arms.labels)
        columns = dict(history)
        for name in (condition.column for bar in bars for condition in bar.when):
            columns[name] = columns.get(name) or source.input(name, keep_rare=True)
        x = np.empty((len(source.rows), len(columns)))
        for index, (_, values) in enumerate(columns.values()):
            x[:, index] = values
        encoder = Encoder(tuple(described for described, _ in columns.values()))
        for bar in bars:
            encoder.meets(bar.when, x[:0])  # refuses a condition that does not suit its column
        known = None
        if isinstance(decision.propensity, dict):
            dropped = selection.dropped_arms[number - 1]
            known = known_propensities(source, decision.propensity, arms, dropped)
        usable: Ints = np.flatnonzero([allowed is None or name in allowed for name in history])
        treatment = tuple(map(source.name, decision.treatments))
        stages.append(
            Stage(
                treatment=treatment,
                arms=arms.labels,
                arm=arms.arm,
                programs=arms.programs,
                reference=reference_arm(arms.labels, decision.reference),
                randomized=decision.propensity is not None,
                known_propensities=known,
                encoder=encoder,
                x=x,
                covariates=len(history),
                usable=usable,
                bars=bars,
            )
        )
        if number < len(spec.decisions):  # later rules know what was given before
            history |= {name: source.input(name, "category", keep_rare=True) for name in treatment}
            allowed = None if allowed is None else allowed | set(treatment)
    per_arm(spec.costs, stages[0].arms, "costs", 0)
    if per_arm(spec.capacity, stages[0].arms, "capacity", 1).max() < 1:
        raise InputError("Leave one arm without a `capacity`, for those who get no seat elsewhere.")
    return tuple(stages)


def _bars(source: Source, spec: Spec, stage: int, arms: tuple[str, ...]) -> tuple[Bar, ...]:
    bars = []
    for ban in (ban for ban in spec.forbid if ban.stage == stage):
        when = tuple(
            structs.replace(c, column=source.name(c.column), or_blank=c.or_blank is not False)
            for c in ban.when
        )
        reason = f"not eligible where {in_words(when)}" if when else "nobody is eligible"
        bars.append(Bar(arm_index(ban.arm, arms, "forbid"), when, reason, learned=False))
    if len({bar.arm for bar in bars}) == len(arms):
        raise InputError(f"Leave one of {quoted(arms)} open to everyone, so that all get advice.")
    return tuple(bars)
