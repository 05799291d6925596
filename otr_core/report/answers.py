"""The three answers of a fit, each with its own headline. All of it is text: escape it."""

from typing import NamedTuple

from otr_core.analysis.fit import Fit
from otr_core.basics.estimate import Estimate, Interval
from otr_core.evidence.drivers import benefit_drivers
from otr_core.findings import LEAST_COUNT
from otr_core.findings.words import listed
from otr_core.report.diagnostics import in_doubt
from otr_core.report.population import POPULATIONS, population_sentences
from otr_core.report.sentences import (
    NOT_RANDOMIZED,
    Tone,
    amount,
    tone,
    verdict_sentences,
    with_interval,
)
from otr_core.rules.verdict import Verdict

MOST_ARMS_LISTED = 6
LEADING_DRIVERS = 3
LEADING_SHARE = 0.2  # of the strongest driver's, for another to be named beside it


class Answer(NamedTuple):
    question: str
    headline: str
    tone: Tone
    sentences: list[str]


def overall(result: Fit) -> Answer:
    """The verdict, which is never green while a check is in doubt."""
    rule = result.rule
    if (colour := tone(rule, is_checked=True)) == "serious":
        return Answer("", rule.headline, colour, [])
    if not (doubts := dict.fromkeys(each.title for each in in_doubt(result.diagnostics))):
        return Answer("", rule.headline, colour, [])
    which = "A check is" if len(doubts) == 1 else f"{len(doubts)} checks are"
    return Answer("", rule.headline, "warning", [f"{which} in doubt: {' '.join(doubts)}"])


def answers(result: Fit) -> list[Answer]:
    """None where the arms cannot be compared, and only the first for a rule that was not tested."""
    rule = result.rule
    if any(caution.severity == "serious" for caution in rule.cautions):
        return []
    found = [does_it_work(result)]
    if (verdict := rule.verdict) is not None:
        found += [who_benefits(result, verdict), should_arms_differ(result, verdict)]
    if in_doubt(result.diagnostics):
        return [each._replace(tone="warning") if each.tone == "good" else each for each in found]
    return found


def does_it_work(result: Fit) -> Answer:
    """Of each arm; or, where programs combine, of each program rather than of every combination."""
    scale, reference = result.rule.scale, result.reference
    if leads := _program_leads(result):
        subject, gains, loses = "Adding ", "good", "harm"
        unclear = "No clear effect of any program"
    else:
        means = result.arm_means()
        leads = {arm: mean - means[reference] for arm, mean in means.items() if arm != reference}
        subject, gains, loses = "", f"better than “{reference}”", f"worse than “{reference}”"
        unclear = f"No clear difference from “{reference}”"
    # The headline picks among them, so it allows for their number.
    sure = {arm: scale.gain(lead, len(leads)) for arm, lead in leads.items()}
    better = [arm for arm, gain in sure.items() if gain.low > 0]
    worse = [arm for arm, gain in sure.items() if gain.high < 0]
    if better:
        headline = f"Yes: {_do(better)} {gains}"
    elif worse:
        headline = f"No: {_do(worse)} {loses}"
    else:
        headline = unclear
    shown = sorted(leads, key=lambda arm: -abs(sure[arm].estimate) / (sure[arm].se or 1))
    sentences = [
        f"{subject}“{arm}” changes “{scale.name}” by {_signed(result, scale.contrast(leads[arm]))}."
        for arm in shown[:MOST_ARMS_LISTED]
    ]
    alone = (scale.gain(lead) for lead in leads.values())
    if not (better or worse) and any(gain.low > 0 or gain.high < 0 for gain in alone):
        sentences.append(
            f"With {len(leads)} comparisons, an interval that only just excludes 0 could be luck."
        )
    whom = POPULATIONS[result.adjustment.population.name]
    sentences.append(f"That is the average over {whom}; {scale.better} is better.")
    sentences += population_sentences(result, shareable=True)
    if not all(stage.randomized for stage in result.study.stages):
        headline += " (not randomized)"
        sentences.append(NOT_RANDOMIZED)
    colour: Tone = "good" if better else "warning" if worse else "info"
    return Answer("Does it work?", headline, colour, sentences)


def _program_leads(result: Fit) -> dict[str, Estimate]:
    """Empty unless some arm combines programs. They are never only about those who took part."""
    found = result.programs
    if found is None or result.adjustment.population.name == "treated":
        return {}
    return found.means() if found.programs.member.sum(1).max() > 1 else {}


def who_benefits(result: Fit, verdict: Verdict) -> Answer:
    question = "Do some benefit more?"
    if not verdict.benefit_varies:
        sentence = (
            "Those predicted to gain more did not clearly do so. A small difference may exist."
        )
        return Answer(question, "No clear sign", "info", [sentence])
    found = min(
        (each for each in result.diagnostics if len(each.ranking_tests)),
        key=lambda each: each.ranking_tests.p_value.min(),
    )
    number, scale, ranking = found.index + 1, result.rule.scale, found.ranking(*found.clearest_pair)
    assert ranking is not None
    arm, over = (found.stage.arms[each] for each in found.clearest_pair)
    drivers = benefit_drivers(
        result.rule.stage(number), result.people(number), found.scores.units.weight
    )
    leading = drivers.covariate[drivers.share >= LEADING_SHARE * drivers.share.max()]
    names = list(leading.head(LEADING_DRIVERS).map(found.stage.encoder.titled))
    sentences = []
    if len(groups := ranking.groups().query(f"people >= {LEAST_COUNT}")) > 1:
        most, least = (
            _span(result, *groups.iloc[at][["estimate", "low", "high"]]) for at in (0, -1)
        )
        unit = ", in 100 people" if scale.kind == "probability" else ""
        sentences.append(
            f"Among held-out people, the gain from “{arm}” over “{over}” was {most} in the group "
            f"predicted to gain most, and {least} in the group predicted to gain least{unit}."
        )
    sentences.append("This matters where seats, cost or harm limit who can be treated.")
    headline = f"Yes, depending mainly on {listed(names)}" if names else "Yes"
    return Answer(question, headline, "good", sentences)


def should_arms_differ(result: Fit, verdict: Verdict) -> Answer:
    headline = {"proven": "Yes: proven", "likely": "Likely, but not proven"}.get(
        verdict.evidence or "", "No sign of it"
    )
    colour: Tone = "good" if verdict.evidence == "proven" else "info"
    question = "Should different people get different treatments?"
    return Answer(question, headline, colour, verdict_sentences(result.rule, with_level=False))


def _span(result: Fit, estimate: float, low: float, high: float) -> str:
    shown = (amount(end, result.rule.scale, (high - low) / 5) for end in (estimate, low, high))
    return "{} ({} to {})".format(*shown).replace(" in 100", "")


def _do(arms: list[str]) -> str:
    return f"{listed(arms, 3)} {'does' if len(arms) == 1 else 'do'}"


def _signed(result: Fit, found: Interval) -> str:
    return ("+" if found.estimate > 0 else "") + with_interval(found, result.rule.scale)
