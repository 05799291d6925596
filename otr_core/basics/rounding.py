"""Numbers as people would write them."""

import math


def roundest_between(low: float, high: float) -> float:
    """The number with the fewest digits that is at least `low` and below `high`."""
    if low <= 0 < high:
        return 0.0
    coarsest = -math.floor(math.log10(max(abs(low), abs(high)))) - 1
    for digits in range(coarsest, coarsest + 17):
        for guess in (round(low / 2 + high / 2, digits), round(low, digits)):
            if low <= guess < high:
                return float(guess)
    return float(low)


def decimals_for(precision: float) -> int:
    """How many decimals a figure with this standard error earns."""
    return max(-math.floor(math.log10(precision / 2)), 0)


def plain(value: float, digits: int = 3) -> str:
    """About `digits` significant digits; whole numbers are never cut or given an exponent."""
    if value == 0 or not math.isfinite(value):
        return f"{abs(value) if value == 0 else value:g}"
    decimals = max(digits - 1 - math.floor(math.log10(abs(value))), 0)
    if decimals > 9:
        return f"{value:.{digits}g}"
    text = f"{value:,.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text
