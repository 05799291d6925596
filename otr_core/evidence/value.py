"""The one primary verdict: does the rule beat every single arm on people it had not seen?"""

import numpy as np
from msgspec.structs import replace

from otr_core.basics.arrays import Floats
from otr_core.evidence.comparators import Fixed
from otr_core.evidence.held_out import HeldOut
from otr_core.policy.backward import arm_costs
from otr_core.rules.verdict import Verdict
from otr_core.scoring.crossfit import ScoredStudy

ERRORS_FOR_POWER = 2.8  # a true gain of this many standard errors is shown four times in five


def current_net(scored: ScoredStudy) -> Floats:
    """(rows,) the response as it was, less the cost of the arm that was given."""
    first = scored.study.stages[0]
    return scored.response - arm_costs(scored.study, first)[first.arm]


def judge(scored: ScoredStudy, held: HeldOut, fixed: dict[str, Fixed], causal: bool) -> Verdict:
    """`personalize` needs each paired gain to be positive at one-sided 2.5%."""
    study, rows = scored.study, held.row
    scale, units = study.outcome.scale, study.units.take(rows)
    net = {label: choice.value - choice.cost for label, choice in fixed.items()}
    gains = {label: scale.gain(units.mean(held.net - net[label][rows])) for label in fixed}
    best, *others = sorted(fixed, key=lambda label: -(study.units.weight @ net[label]))
    leads = {label: study.units.mean(net[best] - net[label]) for label in others}
    rivals = tuple(label for label in others if leads[label].interval(len(others)).low <= 0)
    # Whichever rival was luckiest is called best, so the gain over it may be larger than it looks.
    over_best = scale.gain(units.mean(held.net - net[best][rows]), comparisons=1 + len(rivals))
    gains[best] = replace(gains[best], high=over_best.high)
    # For a rule that moves half of the people from the best choice to the next best.
    spread = scale.gain(units.mean((net[best] - net[(others or [best])[0]])[rows])).se
    current = scored.response[rows]
    # A gain within rounding error of 0 has an error just as small, and proves nothing.
    least = 1e-9 * abs(scale.factor) * float(np.std(current))
    proven = causal and all(gain.low > least for gain in gains.values())
    return Verdict(
        verdict="personalize" if proven else "no_proven_gain",
        causal=causal,
        held_out=len(rows),
        rule=scale.value(units.mean(held.value)),
        current=scale.value(units.mean(current)),
        values={label: scale.value(units.mean(c.value[rows])) for label, c in fixed.items()},
        gains=gains,
        best_arm=best,
        rivals=rivals,
        gain_over_current=scale.gain(units.mean(held.net - current_net(scored)[rows])),
        detectable_gain=ERRORS_FOR_POWER * spread / 2**0.5,
    )
