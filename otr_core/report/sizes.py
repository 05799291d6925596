"""How large an effect is, in a few characters: a span, a ratio, a number needed to treat."""

import math

from otr_core.basics.rounding import decimals_for, plain
from otr_core.report.figures.theme import unit
from otr_core.rules.outcome import Scale
from otr_core.tables.study import Outcome

MOST_TO_TREAT = 10_000


def span(estimate: float, low: float, high: float, scale: Scale) -> str:
    """Such as "7.8 (2.4 to 13.2)". A yes/no outcome is in 100, which the heading must say."""
    values = [unit(scale) * value for value in (estimate, low, high)]
    if not values[2] - values[1] > 1e-9:
        return plain(values[0])
    decimals = max(decimals_for((values[2] - values[1]) / 4), int(unit(scale) == 100))
    return "{} ({} to {})".format(*(f"{round(v, decimals) + 0.0:,.{decimals}f}" for v in values))


def level(value: float, scale: Scale) -> str:
    return f"{100 * value:.1f}" if unit(scale) == 100 else plain(value)


def ratio_span(estimate: float, low: float, high: float) -> str:
    if not math.isfinite(estimate):
        return f"at least {low:.2f}" if low > 0 else "–"
    ends = f"{low:.2f} to {high:.2f}" if math.isfinite(high) else f"{low:.2f} or more"
    return f"{estimate:.2f} ({ends})"


def ratio_name(outcome: Outcome) -> str:
    is_time = outcome.event is not None and outcome.measure == "mean_time"
    return "Ratio of mean times" if is_time else "Risk ratio"


def one_in(benefit: float) -> str:
    """The people per one more good result, or bad one; rounded up, as is usual."""
    if abs(benefit) < 1 / MOST_TO_TREAT:
        return f"over {MOST_TO_TREAT:,}"
    return f"{math.ceil(round(1 / abs(benefit), 6)):,}"


def needed_to_treat(benefit: float, low: float, high: float) -> str:
    """From a difference in risk. An interval that holds 0 runs through infinity (Altman 1998)."""
    count = one_in(benefit) + (" to harm" if benefit < 0 else "")
    if low > 0 or high < 0:
        fewest, most = sorted((low, high), key=abs, reverse=True)
        return f"{count} ({one_in(fewest)} to {one_in(most)})"
    return f"{count} (at best {one_in(high)}; may harm 1 in {one_in(low)})"
