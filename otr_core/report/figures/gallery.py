"""The usual figures of a result, for a reader who cannot choose what to plot."""

from collections.abc import Collection, Iterator

from otr_core.analysis.fit import Fit
from otr_core.evidence.drivers import benefit_drivers
from otr_core.report.diagnostics import Diagnosis
from otr_core.report.figures import diagnostics, effects, regions, tree, value
from otr_core.report.figures.theme import Exhibit


def of_verdict(result: Fit, least_count: int = 0, with_levels: bool = True) -> Iterator[Exhibit]:
    """Without levels, only differences between outcomes are drawn."""
    rule, spec, drawn = result.rule, result.study.spec, []
    if rule.verdict is not None:
        yield value.gains(rule, rule.verdict)
    if with_levels:
        drawn = [
            rule.verdict and value.values(rule, rule.verdict),
            value.survival(result, least_count),
        ]
    budget = value.budget(result) if spec.costs or spec.capacity else None
    yield from filter(None, [*drawn, value.comparison(result), budget])


def of_rule(result: Fit, stage: int = 1, least_count: int = 0) -> Iterator[Exhibit]:
    rule = result.rule.stage(stage)
    if rule.model.tree is not None:
        yield tree.flowchart(rule, least_count)
    yield effects.shares(result, stage, least_count)
    yield effects.benefits(result, *effects.usual_pair(result, stage), stage, least_count)
    found = benefit_drivers(rule, result.people(stage), result.scores[stage - 1].units.weight)
    leading = [rule.encoder.names.index(name) for name in found.covariate[:2]]
    if leading:
        yield regions.one_covariate(result, leading[0], stage, least_count=least_count)
    if len(leading) > 1:
        if len(set(result.decisions[stage - 1].arm)) > 1:  # else the map is all one colour
            yield regions.two_covariates(result, (leading[0], leading[1]), stage, None, least_count)
        yield effects.drivers(found.assign(covariate=found.covariate.map(rule.encoder.titled)))
    if members := effects.members(rule.model):
        yield members


def of_diagnosis(
    result: Fit, diagnosis: Diagnosis, least_count: int = 0, left_out: Collection[str] = ()
) -> Iterator[Exhibit]:
    made = result.diagnostics[diagnosis.stage - 1]
    match diagnosis.code:
        case "overlap" if not made.stage.randomized or made.stage.known_propensities is not None:
            yield diagnostics.overlap(made, least_count)
        case "balance":
            yield diagnostics.balance(made, left_out)
        case "ranking":
            if ranking := made.ranking(*made.clearest_pair):
                yield diagnostics.ranking_curve(ranking.curve(), ranking)
        case "subgroups":
            for name, table in made.subgroup_tables.items():
                by = result.study.whole.title(name) if name else "baseline risk"
                yield diagnostics.subgroups(made, table, by, least_count)
        case "confounding":
            yield diagnostics.confounding(made)
        case "negative_control":
            yield diagnostics.negative_control(made.named_control)
