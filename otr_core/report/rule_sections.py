"""The report's sections on one decision: its rule, and the checks of it."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from otr_core.analysis.fit import Fit
from otr_core.basics.rounding import plain
from otr_core.report import benefit, disclosure, sections
from otr_core.report.blocks import Block, Bullets, Grid, Heading, Paragraph
from otr_core.report.diagnostics import diagnose
from otr_core.report.disclosure import LEAST_COUNT, WITHHELD
from otr_core.report.figures import gallery
from otr_core.report.tree import hides_counts, leaf_table, tree_sentences

MOST_COEFFICIENTS = 240


def _heading(result: Fit, title: str, number: int) -> Heading:
    return Heading(f"{title}: decision {number}" if len(result.rule.stages) > 1 else title)


def the_rule(result: Fit, number: int) -> Iterator[Block]:
    rule, verdict = result.rule.stage(number), result.rule.verdict
    yield _heading(result, sections.RULE, number)
    if verdict and verdict.advice == "one_arm":
        advice = f"It advises “{verdict.best_arm}” for everyone to whom that is open."
        yield Paragraph(advice, "strong")
        if not verdict.benefit_varies and not rule.bars:
            yield Paragraph("Figures of who gets what are left out, as they have nothing to show.")
            return
    elif not (verdict and verdict.causal and verdict.verdict == "personalize"):
        doubt = "This rule is not proven to do better than one choice for everyone."
        yield Paragraph(doubt, "strong")
    if short := result.rule.short_trees.get(number):
        yield Paragraph("The rule is too involved to write out. This is the nearest short tree.")
        yield Bullets(tree_sentences(short.in_place_of(rule)))
        yield Paragraph(
            f"{short.in_words(result.rule.scale)} The figures below show the full rule."
        )
    elif sentences := tree_sentences(rule):
        yield Bullets(sentences)
    else:
        yield Paragraph(
            "The rule works out each arm's expected outcome from a regression, and picks the best "
            "after any costs."
        )
    if (leaves := _leaves(result, number)) is not None:
        yield Grid.of(
            leaves,
            "The lead of each branch's arm over the next best. Its interval allows for the branch "
            "having been picked from these data.",
        )
    sparse = disclosure.sparse_terms(result.study.stages[number - 1])
    if (coefficients := _coefficients(result, number, sparse)) is not None:
        caption = (
            "Coefficients per unit, with 95% intervals: the reference arm's, then each other arm's "
            "difference from them."
        )
        if rule.model.linear is not None and rule.model.linear.link == "logit":
            caption += " They are in log odds."
        yield Grid.of(coefficients, caption, widest=3)
    yield from gallery.of_rule(result, number, LEAST_COUNT)


def checks(result: Fit, number: int) -> Iterator[Block]:
    small_arm = disclosure.is_small(np.bincount(result.scores[number - 1].arm)).any()
    reworded = {finding.message: finding.shareable().message for finding in result.findings}
    sparse = disclosure.sparse_terms(result.study.stages[number - 1])
    titled = result.study.stages[number - 1].encoder.titled
    yield _heading(result, sections.CHECKS, number)
    for check in diagnose(result.diagnostics[number - 1]):
        sentence = reworded.get(check.sentence, check.sentence)
        if check.code == "balance" and any(f"“{titled(term)}”" in sentence for term in sparse):
            sentence = f"{sentence.split(':')[0]}."
        yield Heading(check.title, 2, check.status, check.badge)
        yield Paragraph(f"{sentence} {check.next_step}")
        if check.code == "overlap" and small_arm:  # it counts those who did not get each arm
            yield Paragraph("The figure is left out, as an arm is too small to show.", "quiet")
        elif not (check.code == "subgroups" and benefit.can_compare(result)):  # shown above
            yield from gallery.of_diagnosis(result, check, LEAST_COUNT, sparse)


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
    terms = table.term[table.arm == table.arm.iloc[0]].map(rule.encoder.titled).tolist()
    return pd.concat([pd.DataFrame({"Term": terms}), pd.DataFrame(by_arm)], axis=1)
