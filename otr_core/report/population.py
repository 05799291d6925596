"""Whom the answer is about, in words."""

from otr_core.analysis.fit import Fit
from otr_core.findings.evidence import AboutTreated, OnlyComparable
from otr_core.report.sentences import with_interval

MOST_ARMS_TOLD = 3
POPULATIONS = {
    "everyone": "everyone",
    "comparable": "those who can be compared",
    "treated": "those who took part",
}


def population_sentences(result: Fit, shareable: bool = False) -> list[str]:
    """Who was compared, if not everyone; outside a trial, the effect on those who took part."""
    about = (f for f in result.adjustment.findings if isinstance(f, OnlyComparable | AboutTreated))
    sentences = [(finding.shareable() if shareable else finding).message for finding in about]
    stage, scale = result.study.stages[0], result.rule.scale
    told = result.adjustment.population.name == "treated" and len(stage.arms) == 2
    if told or stage.randomized or len(stage.arms) > MOST_ARMS_TOLD:
        return sentences
    adjustment = result.adjustment
    trimmed = adjustment.untrimmed and adjustment.with_treated is adjustment.whole
    for arm, effect in adjustment.effects_on_treated().items():
        who = f"those who got “{arm}” and can be compared" if trimmed else f"all who got “{arm}”"
        sentences.append(
            f"For {who}, its estimated effect on “{scale.name}” was "
            f"{with_interval(scale.contrast(effect), scale)}, "
            f"against “{stage.arms[stage.reference]}”."
        )
    return sentences
