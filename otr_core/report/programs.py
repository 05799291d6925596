"""Programs and terms, in words and tables."""

import pandas as pd

from otr_core.analysis.fit import Fit
from otr_core.checking.refreshed import Refreshed
from otr_core.findings import LEAST_COUNT
from otr_core.report.disclosure import about, is_small
from otr_core.report.sentences import amount, with_interval
from otr_core.rules.conditions import in_words
from otr_core.rules.outcome import Scale

MOST_MOVES = 5
TOGETHER = {
    "reinforce": "reinforce each other",
    "overlap": "overlap",
    "scale": "are not shown to reinforce each other or to overlap",
    "add_up": "are not shown to do more or less than add up",
}
NEAR_THE_ENDS = " Chances cannot keep adding up near 0 or 100 in 100, which may explain that."


def program_sentences(result: Fit) -> list[str]:
    """Each program's effect and who benefits; then each pair. Empty without programs."""
    if (evidence := result.programs) is None:
        return []
    scale, encoder, sentences = evidence.scale, result.rule.stage().encoder, []
    who = evidence.beneficiaries(encoder, result.people(), result.decisions[0].response)
    for name, effect in evidence.effects().items():
        words = f"Adding “{name}” changes “{scale.name}” by {with_interval(effect, scale)}."
        if (found := who.get(name)) and found.theirs - found.others > 2 * effect.se:
            theirs, others = (amount(v, scale, 2 * effect.se) for v in (found.theirs, found.others))
            words += (
                f" The rule expects most benefit where {in_words([found.who], encoder)}: {theirs}, "
                f"against {others} for the others."
            )
        sentences.append(words)
    for pair in evidence.pairs():
        first, second = pair.programs
        caveat = NEAR_THE_ENDS if pair.reading == "scale" else ""
        sentences.append(
            f"“{first}” and “{second}” {TOGETHER[pair.reading]}: the benefit of both, less that of "
            f"each alone, is {with_interval(pair.extra, scale)}.{caveat}"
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


def refreshed_sentences(found: Refreshed, scale: Scale) -> list[str]:
    who = f"people of {' and '.join(found.terms)}" if found.terms else "held-out people"
    changed, reading = int(found.changes.people.sum()), "Neither is shown to do better"
    if found.gain.low > 0 or found.gain.high < 0:
        reading = f"{'Refreshing' if found.gain.low > 0 else 'The rule in use'} did better"
    common = found.changes[found.changes.people >= LEAST_COUNT].head(MOST_MOVES)
    sentences = [
        f"{reading}: on {found.people:,} {who}, the gain from refreshing was "
        f"{with_interval(found.gain, scale)}.",
        f"The advice changes for {'a few' if is_small(changed) else about(changed)} of them."
        if changed
        else "Nobody's advice changes.",
        *(f"From “{old}” to “{new}”: {about(count)}." for old, new, count in common.to_numpy()),
    ]
    if not found.is_fair:
        sentences.append("The rule in use seems to have seen these people, which flatters it.")
    return sentences
