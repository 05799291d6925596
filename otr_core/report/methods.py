"""What was asked, what was done and what it rests on, in prose that follows the settings."""

import platform
from importlib import metadata

from otr_core import __version__
from otr_core.analysis.fit import Fit
from otr_core.basics.rounding import plain
from otr_core.basics.spec import Spec
from otr_core.evidence.ratios import has_ratio
from otr_core.findings.words import listed
from otr_core.learners.registry import METHODS
from otr_core.report.benefit import can_compare
from otr_core.report.sentences import PROCEDURE_NOTE
from otr_core.rules.advice import DISCLAIMER
from otr_core.steps.words import sentences as step_sentences
from otr_core.tables.sharing import shareable_steps

LIBRARIES = ("numpy", "scipy", "pandas", "scikit-learn", "numba", "jax")


def question(result: Fit) -> list[str]:
    study, scale, spec = result.study, result.rule.scale, result.study.spec
    lines = [f"The aim is a {scale.better} “{scale.name}”."]
    for number, (stage, rule) in enumerate(zip(study.stages, result.rule.stages, strict=True), 1):
        usable = [stage.encoder.inputs[index].title for index in stage.usable]
        lines.append(
            (f"Decision {number}: " if len(study.stages) > 1 else "")
            + f"Who should get which of the arms {listed(stage.arms)}? "
            + f"The reference is “{stage.arms[stage.reference]}”. "
            + f"The rule may use {', '.join(usable) or 'no covariate'}."
        )
        adjusted = (column.title for column in stage.encoder.inputs[: stage.covariates])
        if others := [title for title in adjusted if title not in usable]:
            lines.append(f"Adjusted for, but kept out of the rule: {', '.join(others)}.")
        lines += [f"“{rule.arms[b.arm]}”: {b.reason}." for b in rule.bars if not b.learned]
    lines += [
        f"“{arm}” costs {plain(cost)} in the outcome's units." for arm, cost in spec.costs.items()
    ]
    lines += [
        f"“{arm}” has room for {share:.0%} of people." for arm, share in spec.capacity.items()
    ]
    if spec.min_benefit:
        lines.append(f"Leaving the reference arm must gain at least {plain(spec.min_benefit)}.")
    steps = enumerate(step_sentences(shareable_steps(study.whole, spec)), 1)
    return lines + [f"Preparing the table, step {number}: {text}" for number, text in steps]


def methods_paragraph(result: Fit) -> str:
    study, spec, method = result.study, result.study.spec, METHODS[result.rule.method]
    stage, missing = study.stages[0], study.arm_sizes().missing_outcome.any()
    chances = "were estimated from the covariates"
    if stage.randomized:
        known = stage.known_propensities is not None
        chances = "were " + ("set by the design" if known else "taken from its share")
    described = method.description[0].lower() + method.description[1:]
    sentences = {
        "Each person's outcome under every arm was scored by augmented inverse probability "
        "weighting, with cross-fitted outcome models; the chances of each arm "
        f"{chances}.": True,
        f"Times were cut off at {plain(study.outcome.horizon, 6)}, and censoring was allowed for "
        "with cross-fitted models of both censoring and survival.": spec.event is not None,
        "People without an outcome were kept, and allowed for by weighting.": missing,
        f"The rule was learned with the method “{method.title}”, which {described}": True,
        f"It was picked from {len(result.comparison())} methods, and the verdict allows for the "
        "picking.": len(result.comparison()) > 1,
        "The decisions were fitted backwards, each using only what was known before it.": len(
            study.stages
        )
        > 1,
        f"For the test, people were split {_blocks(spec)}, and each block after "
        "the first was advised by a rule learned on the earlier blocks only. Personalizing counts "
        "as proven only if each single arm is shown to be worse for some people, at one-sided 5%. "
        "With no sign of that, the rule gives one arm to all.": spec.evaluate,
        f"People were weighted by “{spec.weight}”.": spec.weight,
        f"Splits and intervals keep each “{spec.cluster}” together.": spec.cluster,
        "Intervals are at 95%.": True,
    }
    return " ".join(sentence for sentence, applies in sentences.items() if applies)


def reporting_paragraph(result: Fit) -> str:
    """The methods behind ratios, further outcomes and the benefit by risk."""
    outcome, said = result.study.outcome, []
    if outcome.competing is not None:
        said.append(
            "A competing event was taken as an observed outcome that rules the event out, not as "
            "censoring, so risks are cumulative incidences."
        )
    if result.further:
        said.append(
            "Further outcomes were scored in the same way, with no allowance for their number."
        )
    if has_ratio(outcome):
        said.append(
            "The interval of a ratio joins those of its two means, allowing for their correlation "
            "(the method of variance estimates recovery)."
        )
    if can_compare(result):
        said.append(
            "Baseline risk was predicted by a ridge regression on the covariates without the arm, "
            "cross-fitted on five folds. Effects within its quarters, and within subgroups, are "
            "means of the same scores, compared by Wald tests of interaction."
        )
    return " ".join(said)


def assumptions(result: Fit) -> list[str]:
    study, spec = result.study, result.study.spec
    randomized = all(stage.randomized for stage in study.stages)
    missing = study.arm_sizes().missing_outcome.any()
    lines = {
        "The arms were assigned at random, as the settings state.": randomized,
        "Nothing outside the covariates swayed both the treatment and the outcome. The data cannot "
        "confirm this; only randomizing can.": not randomized,
        "Every covariate was known before the decision that uses it.": True,
        "Each arm means the same for everyone, and one person's treatment does not affect "
        "another's outcome.": True,
        "Given the covariates and the arm, leaving follow-up says nothing about when the event "
        "would have come.": spec.event is not None,
        "Given the covariates and the arm, a missing outcome is like a recorded one.": missing,
        "The rule holds for people like these, in a setting like this. Check it on new outcomes "
        "before and during use.": True,
        "It pursues one outcome. People must weigh side effects, wishes and fairness.": True,
        PROCEDURE_NOTE: spec.evaluate,
        "A capacity holds on average, not in every cohort.": spec.capacity,
        DISCLAIMER: True,
    }
    return [line for line, applies in lines.items() if applies]


def versions() -> str:
    found = {"OTR Advisor": __version__, "Python": platform.python_version()}
    installed = (each for name in LIBRARIES for each in metadata.distributions(name=name))
    found |= {each.name: each.version for each in installed}
    return ", ".join(f"{name} {version}" for name, version in found.items())


def _blocks(spec: Spec) -> str:
    if spec.period is None:
        return f"at random into {spec.folds} blocks"
    order = f"in the order of “{spec.period}” (or at random, with only one term)"
    return f"into up to {spec.folds} blocks {order}"
