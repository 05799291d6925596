"""Dates in the usual spellings, as days since 1970."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from otr_core.basics.arrays import Bools, Floats
from otr_core.columns.cells import Cells, Reading, flags, matches
from otr_core.columns.numbers import AS_CATEGORY
from otr_core.columns.origin import Origin
from otr_core.findings.files import OpenDateOrder

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
LAST_SHORT_YEAR = 29  # as in Excel, 29 is 2029 and 30 is 1930

WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
MONTH = r"(?P<month>\d\d?)"
NAME = "(?P<month>" + "|".join(MONTHS) + r")(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
YEAR = r"(?P<year>\d{4}|\d\d)"
LONG_YEAR = r"(?P<year>\d{4})"
TIME = (
    r"(?:(?:t|,? +|:)(?P<hour>\d\d?):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:\.\d+)?))?"
    r" ?(?P<half>[ap]m)? ?(?:z|utc|gmt|(?P<zone>[+-]\d\d):?(?P<zone_minute>\d\d)?)?)?"
)
SPELLINGS = (
    rf"{LONG_YEAR}[-/.]{MONTH}[-/.]{DAY}",
    rf"{DAY}\. ?{MONTH}\. ?{YEAR}",  # with dots, the day always leads
    rf"{DAY}\.?[-/ ]?{NAME},?[-/ ]?{YEAR}",
    rf"{NAME}[-/ ]{DAY}(?:, ?|[-/ ]){YEAR}",
    rf"{LONG_YEAR}[-/ ]{NAME}[-/ ]{DAY}",
    rf"{NAME}[-/ ]{LONG_YEAR}",
    r"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)",
)
EITHER_ORDER = rf"{MONTH}[-/]{DAY}[-/]{YEAR}"
HAS_DATE_SHAPE = r"(?i)\d[-/.] ?\d\d?[-/.] ?\d|^\d{8}(t|$)|" + "|".join(MONTHS)
# Excel's count of days, where a cell has lost its date format: from 1927 to 2099.
SERIAL = r"^([1-6]\d{4}|7[0-2]\d{3})([.,]\d+)?$"
SERIAL_OF_1970 = 25569
SERIAL_OF_1970_FROM_1904 = 24107


def _days(parts: dict[str, pa.Array]) -> Floats:
    """Days since 1970 from the matched parts; NaN for a day that no calendar has."""

    def part(name: str) -> Floats:
        text = parts[name]
        return np.array(pc.if_else(pc.equal(text, ""), "0", text).cast(pa.float64()))

    named = pc.index_in(parts["month"], pa.array(MONTHS, parts["month"].type))
    month = part("month") if named.null_count else np.array(named) + 1.0
    day = part("day") if "day" in parts else np.ones(len(month))
    year = part("year")
    year += np.where(year <= LAST_SHORT_YEAR, 2000, np.where(year < 100, 1900, 0))
    start = ((year - 1970) * 12 + month - 1).astype(np.int64).astype("datetime64[M]")
    first, following = (edge.astype("datetime64[D]").astype(float) for edge in (start, start + 1))

    hour = part("hour")
    valid = (month >= 1) & (month <= 12) & (day >= 1) & (day <= following - first) & (hour < 24)
    twelve_hour = flags(pc.not_equal(parts["half"], ""))
    hour = np.where(twelve_hour, hour % 12 + 12 * flags(pc.equal(parts["half"], "pm")), hour)
    zone = part("zone") * 60 + np.copysign(part("zone_minute"), part("zone"))
    seconds = (hour * 60 + part("minute") - zone) * 60 + part("second")
    return np.where(valid, ((first + day - 1) * 86400 + seconds) / 86400, np.nan)


def date_readings(text: pa.Array) -> tuple[Floats, Floats]:
    """Each cell with the month first and with the day first; NaN where that makes no date."""
    month_first, day_first = np.full((2, len(text)), np.nan)
    waiting = np.flatnonzero(matches(text, HAS_DATE_SHAPE))
    for spelling in (*SPELLINGS, EITHER_ORDER):
        if not len(waiting):
            break
        found = pc.extract_regex(pc.utf8_lower(text.take(waiting)), f"^{WEEKDAY}{spelling}{TIME}$")
        if not (matched := flags(found.is_valid())).any():
            continue
        parts = dict(zip(found.type.names, found.drop_null().flatten(), strict=True))
        rows, waiting = waiting[matched], waiting[~matched]
        month_first[rows] = day_first[rows] = _days(parts)
        if spelling == EITHER_ORDER:
            day_first[rows] = _days(parts | {"day": parts["month"], "month": parts["day"]})
    return month_first, day_first


def is_date(text: pa.Array) -> Bools:
    return ~np.isnan(np.fmax(*date_readings(text)))


def read_dates(cells: Cells, origin: Origin, day_first: bool | None = None) -> Reading:
    """Days since 1970. `day_first`, and then the origin, settle what the cells leave open."""
    by_month, by_day = date_readings(cells.text)
    if (serial := matches(cells.text, SERIAL)).any():
        count = pc.replace_substring(cells.text.filter(pa.array(serial)), ",", ".")
        start = SERIAL_OF_1970_FROM_1904 if origin.dates_from_1904 else SERIAL_OF_1970
        by_month[serial] = by_day[serial] = np.array(count.cast(pa.float64())) - start
    proven, defiant = cells.settle(by_month, by_day)
    faults = cells.faults(
        np.isnan(np.fmax(by_month, by_day)),
        f"is not a date. Write it like 2024-12-31 or leave it blank, {AS_CATEGORY}",
    ) + cells.faults(
        defiant, "has day and month in another order than other rows. Write dates like 2024-12-31."
    )
    order = next((said for said in (proven, day_first, origin.day_first) if said is not None), None)
    if order is None:
        faults[:0] = cells.faults(np.abs(by_month - by_day) > 0, OpenDateOrder)
    return Reading(cells.spread(by_day if order else by_month), faults)
