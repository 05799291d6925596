"""The files of SPSS, Stata and SAS."""

import io
import re

import numpy as np
import pandas as pd
import pyarrow as pa

from otr_core.basics import limits
from otr_core.columns.cells import cell_text
from otr_core.columns.clocks import MILLISECONDS, Clock, to_moments
from otr_core.columns.origin import Origin
from otr_core.tables.layout import Grid, typed_grid

WIDTH = r"[\d.]*"
SAS_DAYS = (
    r"DATE|DAY|DOWNAME|JUL(DAY|IAN)|PDJUL[GI]|MON(NAME|TH|YY)|YYMON|YEAR|QTRR?|WEEK(DAY|[UVW])|"
    r"(WEEK|WORD)DAT[EX]|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|YYWEEK[UVW]|"
    r"(B|E|IS)8601DA|NLDATE[A-Z]*|EURDF(DD|DE|DN|DWN|MN|MY|WDX|WKX)|MINGUO|NENGO|H(EB)?DATE"
)
SAS_SECONDS = (
    r"DATETIME|(DATE|MDY)AMPM|DT(DATE|MONYY|WKDATX|YEAR|YYQC)|(B|E|IS)8601(D[NTXZ]|LX)|"
    r"NLDATM[A-Z]*|EURDFDT"
)
SAS_CLOCKS: dict[str, Clock] = {
    f"({SAS_DAYS}){WIDTH}": "days",
    f"({SAS_SECONDS}){WIDTH}": "seconds",
}
# For each kind of file, the display formats that mark a date. Stata's %ty is the year itself.
CLOCKS: dict[str, dict[str, Clock]] = {
    "sas7bdat": SAS_CLOCKS,
    "xport": SAS_CLOCKS,
    "sav": {f"([AEJS]?DATE|DATETIME|YMDHMS|(MO|Q|WK)YR){WIDTH}": "seconds from 1582"},
    "dta": {
        "%-?t?d.*": "days",
        "%-?tc.*": "milliseconds",
        "%-?tw.*": "weeks",
        "%-?tm.*": "months",
        "%-?tq.*": "quarters",
        "%-?th.*": "halves",
    },
}
TIME_OF_DAY = re.compile(
    rf"(D?TIME|TIMEAMPM|HHMM|TOD|(B|E|IS)8601TM){WIDTH}|%-?tcHH:MM(:SS)?", re.I
)
LONGEST_SPAN = 1e14  # milliseconds, or 3,000 years: anything farther is no date


def read_statistical(data: bytes, extension: str) -> Grid:
    """In a process of its own, because a damaged file can crash the library, and so the server."""
    from joblib.externals.loky import ProcessPoolExecutor

    with ProcessPoolExecutor(max_workers=1) as worker:
        grid: Grid = worker.submit(_read_statistical, data, extension).result()
    return grid


def _read_statistical(data: bytes, extension: str) -> Grid:
    """Declared missing codes become blanks, and value labels take the place of their codes."""
    import pyreadstat

    read = getattr(pyreadstat, f"read_{extension}")
    _, about = read(io.BytesIO(data), metadataonly=True)
    rows = about.number_rows or 0  # some files do not say
    limits.check_shape(rows, about.number_columns)
    limits.check_bytes(rows * sum(about.variable_storage_width.values()))
    most = min(limits.MAX_ROWS, limits.MAX_CELLS // max(about.number_columns, 1))
    # The library knows only some of the date formats.
    table, about = read(
        io.BytesIO(data), row_limit=0 if rows else most + 1, disable_datetime_conversion=True
    )
    limits.check_shape(*table.shape)

    value_labels, clocks, columns = {}, {}, []
    for name, column in table.items():
        given = about.variable_value_labels.get(name, {})
        labels = {code: text for code, label in given.items() if (text := str(label).strip())}
        shown_as = about.original_variable_types.get(name) or ""
        if labels:
            value_labels[name] = {cell_text(code): label for code, label in labels.items()}
        if labels and column.dropna().isin(list(labels)).all():
            column = column.map(labels).astype("str")
        elif column.dtype.kind in "if" and TIME_OF_DAY.fullmatch(shown_as):
            seconds = column / 1000 if extension == "dta" else column
            column = seconds.map(_clock_time, na_action="ignore").astype("str")
        elif clock := _clock(column, shown_as, CLOCKS[extension]):
            column, clocks[name] = to_moments(column.to_numpy(np.float64), clock), clock
        elif about.readstat_variable_types[name] == "float":
            column = column.astype(np.float32)  # as it was stored, before the library widened it
        columns.append(pa.chunked_array(pa.array(column, from_pandas=True)))
    described = about.column_names_to_labels.items()
    titles = {name: text for name, label in described if (text := " ".join((label or "").split()))}
    origin = Origin(value_labels=value_labels, column_labels=titles, clocks=clocks)
    return typed_grid([str(name) for name in table.columns], columns, origin)


def _clock(column: pd.Series, shown_as: str, clocks: dict[str, Clock]) -> Clock | None:
    for pattern, clock in clocks.items():
        if column.dtype.kind in "if" and re.fullmatch(pattern, shown_as, re.I):
            longest_unit = MILLISECONDS.get(clock, 184 * MILLISECONDS["days"])
            return None if (column.abs() > LONGEST_SPAN / longest_unit).any() else clock
    return None


def _clock_time(seconds: float) -> str:
    minutes, second = divmod(round(abs(seconds)), 60)
    return f"{'-' if seconds < 0 else ''}{minutes // 60:02}:{minutes % 60:02}:{second:02}"
