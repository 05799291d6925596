"""A result as plain text, for the command line."""

from otr_core.analysis.fit import Fit
from otr_core.report import arms, benefit
from otr_core.report.answers import answers
from otr_core.report.blocks import as_lines
from otr_core.report.diagnostics import diagnose
from otr_core.report.groups import group_sentences
from otr_core.report.programs import program_sentences, term_sentences
from otr_core.report.sentences import verdict_sentences
from otr_core.report.tree import tree_sentences


def as_text(result: Fit, in_depth: bool = False) -> str:
    """`in_depth` adds the benefit by risk, subgroup and threshold, which take further work."""
    rule, study, scale = result.rule, result.study, result.rule.scale
    found = answers(result)
    side_by_side = [
        arms.main_result(result, False),
        *(arms.at_horizon(result, False) if in_depth else ()),
    ]
    sections = {
        f"{rule.headline}.": verdict_sentences(rule) if len(found) < 3 else [],
        **{f"{answer.question} {answer.headline}.": answer.sentences for answer in found},
        f"The arms side by side ({len(study):,} of {len(study.table):,} rows)": [
            line for block in side_by_side for line in as_lines(block)
        ],
    }
    further = [arms.further_outcomes(result, False)]
    if in_depth and benefit.can_compare(result):
        further += [
            benefit.by_risk(result, False),
            benefit.by_subgroup(result, list(study.spec.subgroups), False),
            benefit.by_threshold(result, False),
        ]
    for blocks in further:
        if lines := [line for block in blocks for line in as_lines(block)]:
            sections[lines[0]] = lines[1:]
    for number, diagnostics in enumerate(result.diagnostics, 1):
        at = f", stage {number}" if len(rule.stages) > 1 else ""
        sections[f"What the rule ({rule.method}) recommends{at}"] = [
            *(f"{arm}: {share:.0%} of people" for arm, share in result.shares(number).items()),
            *_agreement(result, number),
            *(tree_sentences(rule.stage(number)) if rule.stage(number).model.tree else ()),
        ]
        sections[f"Checks{at}"] = [
            f"{c.title} {c.sentence} {c.next_step}" for c in diagnose(diagnostics)
        ]
    if len(compared := result.comparison()) > 1:
        sections[f"Held-out gain of each method over {study.spec.method}"] = [
            f"{row.method}: {row.gain:.3g} (95% interval {row.low:.3g} to {row.high:.3g})"
            for row in compared.itertuples()
        ]
    sections["Programs"], sections["Terms"] = program_sentences(result), term_sentences(result)
    if audit := result.groups:
        sections[f"Groups of {study.whole.title(audit.column)}"] = group_sentences(audit, scale)
    sections["Findings"] = [f"[{f.severity}] {f.message}" for f in result.findings]
    return "\n\n".join(
        "\n".join([title, *(f"  {line}" for line in lines)])
        for title, lines in sections.items()
        if lines or title == f"{rule.headline}."
    )


def _agreement(result: Fit, number: int) -> list[str]:
    if result.study.stages[number - 1].randomized:
        return []
    return [f"{result.agreement(number):.0%} already got their recommended arm."]
