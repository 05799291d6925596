"""Numbers as people write them: either decimal mark, grouped digits, currency and percent signs."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from otr_core.basics.arrays import Bools, Floats
from otr_core.columns.cells import Cells, Fault, Reading, flags, matches
from otr_core.columns.origin import Origin
from otr_core.findings.files import OpenDecimalMark

PLAIN = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
ZERO_PADDED = r"^0\d+$"
# A value beyond what a test can measure or a form records. It counts as the bound itself.
BOUND = r"^([<>]=?|[≤≥])\s*[-+]?[$€£]?[.,]?\d[\d.,]*\s?%?$|^[$€£]?\d[\d.,]*\s?\+$"
INFINITE = r"(?i)^[+−-]?(inf|infinity|∞)$"
CURRENCY = r"(?:US|R|C|A)?\p{Sc}|USD|EUR|GBP|CHF"
GAP = r"[\s\p{Zs}]"
AS_CATEGORY = "or fit with the column's kind set to “category”."
IS_INFINITE = "is infinite. Replace it with a number or a blank."


def widened(singles: pa.Array) -> pa.Array:
    """Single-precision numbers by their decimals, so that 2.3 does not become 2.2999999523."""
    return singles.cast(pa.string()).cast(pa.float64())


def at_bounds(text: pa.Array) -> pa.Array:
    """The cells, with >90 and 90+ as 90."""
    if not (bound := matches(text, BOUND)).any():
        return text
    return pc.if_else(bound, pc.utf8_rtrim(pc.utf8_ltrim(text, "<>=≤≥ "), "+ "), text)


def _bare(text: pa.Array) -> pa.Array:
    """Without the one currency or percent sign, and with a minus for accountants' brackets."""
    if not matches(text, r"[^\d.,eE+-]|-$").any():
        return text
    for pattern, replacement in [
        ("[−–]", "-"),
        (r"^\((.*)\)$|^(.*[.,]\d+)-$", r"-\1\2"),
        (
            rf"^([+-]?)(?:{CURRENCY}){GAP}?([^%]*\d)$|^([+-]?[\d.,].*?){GAP}?(?:{CURRENCY}|%)$",
            r"\1\2\3",
        ),
        (rf"{GAP}|['’]", " "),
    ]:
        text = pc.replace_substring_regex(text, pattern, replacement)
    return text


def _read(bare: pa.Array, mark: str, separator: str) -> Floats:
    groups = "|".join(rf"[1-9]\d{{0,2}}(?:[{gap}]\d{{3}})+" for gap in (separator, " "))
    lakhs = rf"[1-9]\d?(?:[{separator}]\d\d)+[{separator}]\d{{3}}"
    pattern = rf"^[+-]?(?:(?:\d+|{groups}|{lakhs})(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?$"
    valid = matches(bare, pattern)
    digits = bare.filter(pa.array(valid))
    for old, new in [(separator, ""), (" ", ""), (mark, ".")]:
        digits = pc.replace_substring(digits, old, new)
    values = np.full(len(bare), np.nan)
    values[valid] = digits.cast(pa.float64())
    return values


def has_digits(text: pa.Array) -> bool:
    """Words alone are spared the many patterns of numbers and dates, each slow to compile."""
    return bool(matches(text, r"\pN").any())


def number_readings(text: pa.Array) -> tuple[Floats, Floats]:
    """Each cell with a decimal point and with a decimal comma; NaN where that makes no number."""
    if not has_digits(text):
        return np.full(len(text), np.nan), np.full(len(text), np.nan)
    bare = _bare(text)
    return _read(bare, ".", ","), _read(bare, ",", ".")


def is_number(text: pa.Array) -> Bools:
    return ~np.isnan(np.fmax(*number_readings(text)))


def read_numbers(cells: Cells, origin: Origin, decimal_comma: bool | None = None) -> Reading:
    """Finite numbers. `decimal_comma`, and then the origin, settle what the cells leave open."""
    text = cells.text
    point, comma = number_readings(text)
    if np.isnan(np.fmax(point, comma)).any():
        point, comma = number_readings(text := at_bounds(text))
    proven, defiant = cells.settle(point, comma)
    if proven is not None:
        decimal_comma = proven
    elif decimal_comma is None:
        decimal_comma = _expects_decimal_comma(text, origin)
    values = comma if decimal_comma else point
    infinite, unread = np.isinf(values), np.isnan(point) & np.isnan(comma)
    faults = []
    if unread.any():
        infinite |= matches(text, INFINITE)
        faults += cells.faults(
            unread & ~infinite, f"is not a number. Correct it or leave it blank, {AS_CATEGORY}"
        )
    faults += cells.faults(infinite, IS_INFINITE)
    faults += cells.faults(
        defiant, "has another decimal mark than other rows. Use a point or a comma throughout."
    )
    if decimal_comma is None:
        faults[:0] = cells.faults((point != comma) & ~unread, OpenDecimalMark)
    return Reading(cells.spread(values), faults + _unit_faults(cells, values))


def _expects_decimal_comma(text: pa.Array, origin: Origin) -> bool | None:
    """What the rest of the file, or else custom, says about 1,234 and 1.234."""
    if origin.decimal_mark in (".", ","):
        return origin.decimal_mark == ","
    if matches(text, r"^[-(]?[$£]").any():
        return False
    return None if origin.decimal_mark == "unclear" or matches(text, ",").any() else False


def _unit_faults(cells: Cells, values: Floats) -> list[Fault]:
    """Signs are dropped, so they must all mean the same."""
    signs = pc.extract_regex(cells.text, rf"(?P<sign>{CURRENCY}|%)").flatten()[0]
    found = signs.drop_null().unique().to_pylist()
    if len(found) > 1:
        counts = cells.counts()
        usual = max(found, key=lambda sign: counts[flags(pc.equal(signs, sign))].sum())
        return cells.faults(
            flags(pc.not_equal(signs, usual)),
            f"is in another unit than the rows with {usual}. Use one unit throughout.",
        )
    unsigned = flags(signs.is_null()) & (np.abs(values) > 0)
    if found == ["%"] and (np.abs(values[unsigned]) <= 1).all():
        return cells.faults(
            unsigned,
            "can be read two ways beside percentages: as a share of 1 or of 100. "
            "Give every row a percent sign.",
        )
    return []
