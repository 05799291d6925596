"""table + Spec → Study"""

from dataclasses import replace

import numpy as np

from otr_core.basics.errors import InputError
from otr_core.basics.limits import check_shape
from otr_core.basics.spec import Spec
from otr_core.basics.units import Units
from otr_core.steps.running import Preparation, Tables, prepared
from otr_core.tables import mistakes
from otr_core.tables.arm_names import by_arm_names
from otr_core.tables.exclusions import Selection
from otr_core.tables.further import read_outcomes
from otr_core.tables.groups import grouping
from otr_core.tables.sharing import withheld_from_steps
from otr_core.tables.source import Source
from otr_core.tables.stages import Stages
from otr_core.tables.study import Study
from otr_core.tables.timing import Timeline
from otr_core.tables.treatment import read_arms

FEWEST_CLUSTERS = 10


def build_study(table: Tables, spec: Spec) -> Study:
    """Everything that can be checked without fitting is checked here."""
    table = prepared(table, spec.prepare)
    if not len(table):
        raise InputError("The table has no rows.")
    check_shape(*table.frame.shape)
    whole = Source.of(table, spec)
    spec = by_arm_names(whole, spec)
    _check_roles(whole, spec)
    remarks = [*Timeline(whole, spec).check(), *withheld_from_steps(whole, spec)]
    remarks += Preparation.of(table).findings if spec.prepare else ()
    selection = Selection(whole, spec)
    source = selection.source
    units = _units(selection)
    arm = read_arms(source, spec.decisions[0].treatments).arm
    outcome, further = read_outcomes(source, spec, arm)
    stages = Stages(selection, arm, outcome.values)
    study = Study(
        spec=spec,
        table=table.frame,
        whole=replace(source, rows=whole.rows),
        units=units,
        outcome=outcome,
        stages=stages.all,
        group=None if spec.group is None else grouping(*source.input(spec.group)),
        pools=tuple(stages.pools),
        excluded=selection.excluded,
        left_out=tuple(selection.left_out),
        findings=(),
        further=further,
    )
    findings = *remarks, *selection.findings, *stages.findings, *mistakes.in_study(study, source)
    return replace(study, findings=tuple(f.labelled(whole.wording.labels) for f in findings))


def _roles(source: Source, spec: Spec) -> dict[str, str]:
    """Each column has one place in time, so that nothing later can reach an earlier rule."""
    timeline: list[tuple[str, str]] = []
    for number, stage in enumerate(spec.decisions, 1):
        at = f" of stage {number}" if len(spec.decisions) > 1 else ""
        timeline += [(name, f"a covariate{at}") for name in stage.covariates]
        timeline += [(name, f"the treatment{at}") for name in stage.treatments]
    timeline += [(spec.outcome, "the outcome")] + [(e, "the event") for e in [spec.event] if e]
    timeline += [(each.outcome, f"further outcome {n}") for n, each in enumerate(spec.also, 1)]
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
        Timeline(source, spec).refuse_later(source.name(name), "a group")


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


def _units(selection: Selection) -> Units:
    source, spec, cluster = selection.source, selection.spec, selection.cluster
    count = len(cluster)
    weight = np.ones(count) if spec.weight is None else source.numbers(spec.weight)
    # Rounded, so that weights in any unit give the very same numbers.
    weight = (weight / weight.max()).astype(np.float32).astype(np.float64).clip(1e-30)
    clusters, needed = int(cluster.max()) + 1, max(FEWEST_CLUSTERS, 2 * spec.folds)
    if clusters < needed:
        what = "people" if spec.cluster is None else f"clusters in “{source.name(spec.cluster)}”"
        raise InputError(f"There are {clusters} {what}; {spec.folds} folds need at least {needed}.")
    return Units(source.rows, weight / weight.mean(), cluster, clusters)
