"""What the report says, in order, with nothing in it about any one person."""

import datetime
from collections.abc import Iterable, Iterator

from otr_core.analysis.fit import Fit
from otr_core.report import arms, benefit, disclosure, methods, people, sections
from otr_core.report.answers import answers, overall
from otr_core.report.blocks import Block, Bullets, Grid, Heading, Notice, Paragraph
from otr_core.report.checklist import checklist
from otr_core.report.disclosure import LEAST_COUNT
from otr_core.report.figures import gallery
from otr_core.report.figures.groups import gains as group_gains
from otr_core.report.figures.theme import Exhibit
from otr_core.report.groups import HOW_TO_READ, audit_headline, group_table, titled
from otr_core.report.programs import program_sentences, term_sentences, term_table
from otr_core.report.rule_sections import checks, the_rule
from otr_core.report.sentences import verdict_sentences
from otr_core.rules.advice import DISCLAIMER
from otr_core.tables.sharing import shareable_spec

TITLE = "Treatment rule report"
STARS = (
    "Throughout, * stands for a count from 1 to 10, or a figure from which one could be worked "
    "out; the app shows these. Plots leave such counts out and round the others."
)
RARE = "A level that so few people hold counts as blank."


def contents(result: Fit, name: str = "", group: str | None = None) -> list[Block]:
    """`name` says which table was fitted; `group` is the audit's column, if not the fit's own."""
    numbers = range(1, len(result.rule.stages) + 1)
    audit = list(_audit(result, group))
    blocks = [
        Heading(TITLE, 0),
        Paragraph(
            " · ".join(filter(None, [name, str(datetime.date.today()), DISCLAIMER])), "quiet"
        ),
        *_summary(result),
        *_study(result),
        *_evidence(result),
        *(block for number in numbers for block in the_rule(result, number)),
        *(block for number in numbers for block in checks(result, number)),
        *_findings(result),
        *audit,
        Heading(sections.LIMITS),
        Bullets(methods.assumptions(result)),
        *_settings(result),
    ]
    present = {block.text.split(": decision")[0] for block in blocks if isinstance(block, Heading)}
    if not any(isinstance(block, Grid) for block in audit):
        present.remove(sections.AUDIT)
    return [*_without_empty_figures(blocks), *checklist(present)]


def _without_empty_figures(blocks: Iterable[Block]) -> Iterator[Block]:
    for block in blocks:
        if isinstance(block, Exhibit) and not block.figure.data:
            yield Paragraph(f"Left out, as its groups are too small to show: {block.lead}", "quiet")
        else:
            yield block


def _summary(result: Fit) -> Iterator[Block]:
    """Meant to fit on one page."""
    rule, found = result.rule, answers(result)
    # With few events, an average outcome times the size of its arm would be a small count.
    sentences = verdict_sentences(rule, with_level=not disclosure.has_few_events(result))
    yield Heading(sections.SUMMARY)
    lead = overall(result)
    said = [*lead.sentences, *(sentences if len(found) < 3 else [])]
    yield Notice(lead.tone, lead.headline, " ".join(said))
    for answer in found:
        yield Notice(answer.tone, answer.headline, " ".join(answer.sentences), answer.question)
    yield arms.main_result(result, shared=True)
    if programs := program_sentences(result):
        yield Bullets(programs)
    if benefit.can_compare(result):
        yield from benefit.risk_in_short(result)
    if cautions := [caution.message for caution in rule.cautions if caution.severity == "warning"]:
        yield Paragraph("Keep in mind", "strong")
        yield Bullets(cautions)


def _study(result: Fit) -> Iterator[Block]:
    yield Heading(sections.QUESTION, new_page=True)
    yield from map(Paragraph, methods.question(result))
    yield Heading(sections.FLOW)
    yield _counts([], people.flow(result.study), "From the table to the people analysed.")
    yield Paragraph(f"{STARS} {RARE}", "quiet")
    yield Heading(sections.BASELINE)
    shown, lines = people.baseline(result.study)
    if shown:
        yield _counts(["", *shown], lines, "The people who got each arm, without weighting.")
    else:
        yield Paragraph("The arms are too small to describe.")
    yield Heading(sections.METHODS)
    yield Paragraph(methods.methods_paragraph(result))
    if further := methods.reporting_paragraph(result):
        yield Paragraph(further)


def _counts(header: list[str], lines: list[people.Line], caption: str) -> Grid:
    width = max(len(line.cells) for line in lines)
    rows = [[line.label, *(line.cells or [""] * width)] for line in lines]
    indented = {number for number, line in enumerate(lines) if line.indented}
    return Grid(header, rows, caption, indented, is_counts=True, widest=4)


def _evidence(result: Fit) -> Iterator[Block]:
    with_levels = not disclosure.has_few_events(result)
    if found := [
        *gallery.of_verdict(result, LEAST_COUNT, with_levels),
        *arms.at_horizon(result, True),
    ]:
        yield Heading(sections.EVIDENCE)
        yield from found
    if terms := term_sentences(result):
        yield Heading("Term by term")
        yield Bullets(terms)
        if (by_term := term_table(result)) is not None:
            yield Grid.of(by_term)
    yield from arms.further_outcomes(result, shared=True)
    if benefit.can_compare(result):
        yield from benefit.by_risk(result, shared=True)
        yield from benefit.by_subgroup(result, list(result.study.spec.subgroups), shared=True)
        yield from benefit.by_threshold(result, shared=True)


def _findings(result: Fit) -> Iterator[Block]:
    if found := [finding.shareable() for finding in result.findings]:
        leads = {"info": "", "warning": "Warning: ", "serious": "Serious: "}
        yield Heading("Warnings and notes", 2)
        yield Bullets([leads[finding.severity] + finding.message for finding in found])


def _audit(result: Fit, column: str | None) -> Iterator[Block]:
    yield Heading(sections.AUDIT)
    if (audit := result.groups if column is None else result.audit(column)) is None:
        yield Paragraph(
            "None was made. To see whether the rule serves each group of people alike, choose a "
            "column on the Groups page, or name one among the settings."
        )
        return
    audit = titled(audit, result.study.whole)
    table = group_table(audit, result.rule.scale, shareable=True)
    caption = f"How the rule serves each group of “{audit.column}”, judged on held-out people."
    if len(table) < len(audit.groups):
        caption += " Very small groups are left out."
    yield from map(Paragraph, [audit_headline(audit), HOW_TO_READ])
    yield Grid.of(table, caption)
    yield from filter(None, [group_gains(audit, result.rule.scale)])


def _settings(result: Fit) -> Iterator[Block]:
    settings = shareable_spec(result.study.whole, result.study.spec)
    how = (
        "To reproduce this report, save these settings as settings.json and run “otr fit TABLE "
        "--spec settings.json --report report.html” on the same table."
    )
    if settings != result.study.spec:
        how += (
            " Settings that name a rare value are left out here, as they could point to a person; "
            "add them back first."
        )
    yield Heading(sections.SETTINGS)
    yield Paragraph(how)
    yield Paragraph(settings.to_json().decode(), "code")
    yield Paragraph(f"{methods.versions()}.", "quiet")
