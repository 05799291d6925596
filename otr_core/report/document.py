"""The report for a committee: one HTML file, with nothing in it about any one person."""

import datetime
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from plotly.offline import get_plotlyjs

from otr_core.analysis.fit import Fit
from otr_core.basics.rounding import plain
from otr_core.basics.templates import template
from otr_core.report import disclosure, methods, people
from otr_core.report.answers import answers
from otr_core.report.diagnostics import diagnose
from otr_core.report.disclosure import LEAST_COUNT, WITHHELD
from otr_core.report.figures import gallery
from otr_core.report.figures.groups import gains as group_gains
from otr_core.report.figures.theme import CONFIG, Exhibit
from otr_core.report.groups import HOW_TO_READ, audit_headline, group_table
from otr_core.report.programs import program_sentences, term_sentences, term_table
from otr_core.report.sentences import tone, verdict_sentences, with_interval
from otr_core.report.tree import hides_counts, leaf_table, tree_sentences
from otr_core.rules.advice import DISCLAIMER
from otr_core.tables.sharing import shareable_spec

MOST_COEFFICIENTS = 240


def report_html(result: Fit, name: str = "", group: str | None = None) -> str:
    """`name` says which table was fitted; `group` is the audit's column, if not the fit's own."""
    rule, study = result.rule, result.study
    few_events = disclosure.has_few_events(result)
    # With few events, an average outcome times the size of its arm would be a small count.
    sentences = verdict_sentences(rule, with_level=not few_events)
    settings = shareable_spec(study.whole, study.spec)
    return template(__package__, "report.html").render(
        name=name,
        today=datetime.date.today(),
        rule=rule,
        tone=tone(rule),
        verdict=sentences,
        answers=answers(result),
        question=methods.question(result),
        flow=people.flow(study),
        baseline=people.baseline(study),
        methods=methods.methods_paragraph(result),
        arms=_arms(result, few_events),
        verdict_exhibits=_drawn(gallery.of_verdict(result, LEAST_COUNT, not few_events)),
        stages=[_stage(result, number) for number in range(1, len(rule.stages) + 1)],
        programs=program_sentences(result) + term_sentences(result),
        by_term=term_table(result),
        findings=[finding.shareable() for finding in result.findings],
        audit=_audit(result, group),
        assumptions=methods.assumptions(result),
        settings=settings.to_json().decode(),
        some_withheld=settings != study.spec,
        versions=methods.versions(),
        disclaimer=DISCLAIMER,
        plotly=get_plotlyjs(),
        config=CONFIG | {"responsive": False},
    )


def _drawn(exhibits: Iterable[Exhibit]) -> list[dict[str, str]]:
    return [
        {"title": shown.title, "caption": shown.caption, "figure": shown.figure.to_json()}
        for shown in exhibits
        if shown.figure.data
    ]


def _arms(result: Fit, few_events: bool) -> pd.DataFrame:
    scale, means, reference = result.rule.scale, result.arm_means(), result.reference
    rows = [
        (
            label,
            WITHHELD if few_events else with_interval(scale.value(mean), scale),
            ""
            if label == reference
            else with_interval(scale.contrast(mean - means[reference]), scale),
        )
        for label, mean in means.items()
    ]
    columns = ["Had everyone got", "Average (95% interval)", f"Difference from “{reference}”"]
    return pd.DataFrame(rows, columns=columns).replace(r"\(95% interval ", "(", regex=True)


def _stage(result: Fit, number: int) -> dict[str, Any]:
    rule, scores = result.rule.stage(number), result.scores[number - 1]
    small_arm = disclosure.is_small(np.bincount(scores.arm)).any()
    reworded = {finding.message: finding.shareable().message for finding in result.findings}
    sparse, checks = disclosure.sparse_terms(result.study.stages[number - 1]), []
    for check in diagnose(result.diagnostics[number - 1]):
        # The overlap figure counts those who did not get each arm.
        hidden = check.code == "overlap" and small_arm
        exhibits = (
            [] if hidden else _drawn(gallery.of_diagnosis(result, check, LEAST_COUNT, sparse))
        )
        sentence = reworded.get(check.sentence, check.sentence)
        if check.code == "balance" and any(f"“{term}”" in sentence for term in sparse):
            sentence = f"{sentence.split(':')[0]}."
        checks.append({"check": check, "sentence": sentence, "exhibits": exhibits})
    short = result.rule.short_trees.get(number)
    return {
        "number": number,
        "sentences": tree_sentences(short.in_place_of(rule) if short else rule),
        "loss": short and short.in_words(result.rule.scale),
        "leaves": _leaves(result, number),
        "coefficients": _coefficients(result, number, sparse),
        "exhibits": _drawn(gallery.of_rule(result, number, LEAST_COUNT)),
        "checks": checks,
    }


def _leaves(result: Fit, number: int) -> pd.DataFrame | None:
    if (evidence := result.trees[number - 1]) is None:
        return None
    table, tree = leaf_table(evidence), evidence.rule.model.tree
    assert tree is not None
    compared = [
        tree.counts[leaf.Index, [evidence.rule.arms.index(arm) for arm in (leaf.arm, leaf.against)]]
        for leaf in evidence.leaves.itertuples()
    ]
    table.loc[disclosure.is_small(compared).any(1), ["Lead", "95% interval"]] = WITHHELD
    hidden = hides_counts(evidence.rule, LEAST_COUNT)
    return table.assign(People=WITHHELD if hidden else table.People.map("{:,}".format))


def _coefficients(result: Fit, number: int, sparse: set[str]) -> pd.DataFrame | None:
    rule = result.rule.stage(number)
    if rule.model.linear is None or rule.model.linear.coefficients.size > MOST_COEFFICIENTS:
        return None
    if (table := result.coefficients(number)) is None:
        return None
    cells = [f"{plain(r.estimate)} ({plain(r.low)} to {plain(r.high)})" for r in table.itertuples()]
    table = table.assign(cell=np.where(table.term.isin(sparse), WITHHELD, cells))
    by_arm = {label: rows.cell.tolist() for label, rows in table.groupby("arm", sort=False)}
    terms = table.term[table.arm == table.arm.iloc[0]].tolist()
    return pd.concat([pd.DataFrame({"Term": terms}), pd.DataFrame(by_arm)], axis=1)


def _audit(result: Fit, column: str | None) -> dict[str, Any] | None:
    if (audit := result.groups if column is None else result.audit(column)) is None:
        return None
    table = group_table(audit, result.rule.scale, shareable=True)
    return {
        "column": audit.column,
        "sentences": [audit_headline(audit), HOW_TO_READ],
        "table": table,
        "exhibits": _drawn(filter(None, [group_gains(audit, result.rule.scale)])),
        "some_left_out": len(table) < len(audit.groups),
    }
