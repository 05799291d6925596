"""Programs and terms, in words and tables."""

import pandas as pd

from otr_core.analysis.fit import Fit
from otr_core.report.sentences import amount, with_interval
from otr_core.rules.conditions import in_words

TOGETHER = {
    "reinforce": "reinforce each other",
    "overlap": "overlap",
    "add_up": "are not shown to do more or less than add up",
}


def program_sentences(result: Fit) -> list[str]:
    """Each program's effect and who benefits; then each pair. Empty without programs."""
    if (evidence := result.programs) is None:
        return []
    scale, encoder, sentences = evidence.scale, result.rule.stage().encoder, []
    who = evidence.beneficiaries(encoder, result.people(), result.decisions[0].response)
    for name, effect in evidence.effects().items():
        words = (
            f"Adding “{name}” changes {scale.name} by {with_interval(effect, scale)} on average."
        )
        if (found := who.get(name)) and found.theirs - found.others > 2 * effect.se:
            theirs, others = (amount(v, scale, 2 * effect.se) for v in (found.theirs, found.others))
            words += (
                f" The rule expects most benefit where {in_words([found.who], encoder)}: {theirs}, "
                f"against {others} for the others."
            )
        sentences.append(words)
    for pair in evidence.pairs():
        first, second = pair.programs
        sentences.append(
            f"“{first}” and “{second}” {TOGETHER[pair.reading]}: the benefit of both, less that of "
            f"each alone, is {with_interval(pair.extra, scale)}."
        )
    return sentences


def term_table(result: Fit) -> pd.DataFrame | None:
    """A row per term, and a column per program: its effect, with the 95% interval."""
    if (found := result.adjustment.by_term) is None or found.empty:
        return None
    scale, precision = result.rule.scale, float((found.high - found.low).median()) / 4
    shown = found[["estimate", "low", "high"]].map(lambda value: amount(value, scale, precision))
    low, high = (shown[end].str.removesuffix(" in 100") for end in ("low", "high"))
    cells = found.assign(cell=shown.estimate + " (" + low + " to " + high + ")")
    table = cells.pivot(index="term", columns="program", values="cell")
    table = table.reindex(index=found.term.unique(), columns=found.program.unique())
    table = table.fillna("too few people").rename_axis(index="Term", columns=None)
    return table.reset_index(allow_duplicates=True)


def term_sentences(result: Fit) -> list[str]:
    if result.adjustment.by_term is None:
        return []
    changes = [change.message for change in result.adjustment.changes]
    return changes or ["No effect is shown to have changed from one term to another."]
