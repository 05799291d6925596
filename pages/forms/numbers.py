"""Numbers as people type them. A browser's own number box drops the comma of 2,5."""

import math
import re
from contextlib import suppress

from otr_core.basics.errors import InputError

THOUSANDS = re.compile(r"-?[1-9]\d{0,2},\d{3}")


def typed_number(typed: str) -> float:
    """With a decimal point or a decimal comma. 1,200 could be either, and is refused."""
    written = typed.strip().replace("−", "-")
    if THOUSANDS.fullmatch(written):
        whole, decimal = written.replace(",", ""), written.replace(",", ".")
        raise InputError(f"“{typed}” can be read in two ways. Type {whole} or {decimal}.")
    with suppress(ValueError):
        if math.isfinite(number := float(written.replace(",", "."))):
            return number
    raise InputError(f"“{typed}” is not a number.")


def typed_chance(typed: str) -> float:
    """Such as 0.25, 1/4 or 25%."""
    with suppress(InputError, ZeroDivisionError):
        if typed.strip().endswith("%"):
            chance = typed_number(typed.strip()[:-1]) / 100
        else:
            above, slash, below = typed.partition("/")
            chance = typed_number(above) / (typed_number(below) if slash else 1)
        if 0 <= chance <= 1:
            return chance
    raise InputError(f"“{typed}” is neither a column nor a chance, such as 0.25, 1/4 or 25%.")
