"""How each database spells a name, a constant, a function, and the reading of a cell."""

import re

from sqlglot import exp, parse_one

# How to read the cell `x`, or work on the value `x`; then where a dialect needs its own way.
USUAL = {
    "number": "CAST(x AS DOUBLE)",
    "date": "EXTRACT(EPOCH FROM CAST(x AS TIMESTAMP))",  # seconds since 1970
    "double": "CAST(x AS DOUBLE)",
    "text": "REPLACE(CAST(x AS VARCHAR(400)), ' ', '')",
    "lower": "LOWER(x)",
    # A fixed-point column prints the code 1 as 1.00.
    "without zeros": "CASE WHEN x LIKE '%.%' THEN RTRIM(RTRIM(x, '0'), '.') ELSE x END",
    "exact": "x",  # so that a comparison heeds case and accents
    "square": "POWER(x, 2)",
    **{name: f"{name.upper()}(x)" for name in ("abs", "sign", "exp", "ln", "tanh", "sin", "asin")},
}
WITHOUT_TANH = "(1 - 2 / (EXP(2 * GREATEST(LEAST(x, 25), -25)) + 1))"
OWN: dict[str, dict[str, str]] = {
    "sqlite": {
        # SQLite and MySQL would turn an empty text or "NA" into 0.
        "number": "CASE WHEN x GLOB '*[0-9]*' THEN x * 1.0 END",
        "date": "STRFTIME('%s', x)",
        "text": "REPLACE(x, ' ', '')",
    },
    "postgres": {
        # By way of text, as a boolean cannot be cast to a number even in a branch never taken.
        "number": "CAST(NULLIF(CAST(x AS TEXT), '') AS DOUBLE PRECISION)",
        "text": "REPLACE(CAST(x AS TEXT), ' ', '')",
    },
    "mysql": {
        "number": "CASE WHEN x REGEXP '[0-9]' THEN CAST(x AS DOUBLE) END",
        "date": "TIMESTAMPDIFF(SECOND, '1970-01-01', x)",
        "text": "REPLACE(CAST(x AS CHAR), ' ', '')",
        "exact": "CAST(x AS BINARY)",
        "tanh": WITHOUT_TANH,
    },
    "tsql": {
        "date": "DATEDIFF_BIG(SECOND, '1970-01-01', x)",
        "text": "REPLACE(CAST(x AS NVARCHAR(400)), ' ', '')",
        "exact": "x COLLATE Latin1_General_BIN2",
        "ln": "LOG(x)",
        "tanh": WITHOUT_TANH,
    },
    "oracle": {"date": "ROUND((CAST(x AS DATE) - DATE '1970-01-01') * 86400)"},
    "bigquery": {"date": "UNIX_SECONDS(CAST(x AS TIMESTAMP))"},
    "databricks": {"date": "TIMESTAMPDIFF(SECOND, TIMESTAMP '1970-01-01', CAST(x AS TIMESTAMP))"},
}
OPERAND, HOLE = re.compile(r"\bx\b"), "the_operand"


class Dialect:
    """SQLGlot spells each piece once. Joining them as text is far quicker than as trees."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.forms = {key: self._translated(form).split(HOLE) for key, form in USUAL.items()}
        for key, form in OWN.get(name, {}).items():
            self.forms[key] = OPERAND.split(form)

    def _translated(self, form: str) -> str:
        return parse_one(OPERAND.sub(HOLE, form)).sql(self.name)

    def filled(self, form: str, operand: str) -> str:
        return operand.join(self.forms[form])

    def extreme(self, which: str) -> str:
        """The function that gives the "max" or the "min" of its arguments."""
        if self.name == "sqlite":
            return which.upper()
        return "GREATEST" if which == "max" else "LEAST"

    def column(self, name: str) -> str:
        # In SQLite's double quotes, a missing column would pass for a text.
        quoting = "mysql" if self.name == "sqlite" else self.name
        return exp.to_identifier(name, quoted=True).sql(quoting)

    def constant(self, value: float | str | None) -> str:
        if value is None:
            return "NULL"
        if isinstance(value, str):
            text = exp.National(this=value) if self.name == "tsql" else exp.Literal.string(value)
            return text.sql(self.name)
        if value.is_integer() and abs(value) < 1e4:  # larger ones could overflow as integers
            return str(int(value))
        # Without an exponent, most databases take a fraction for a decimal of limited precision.
        return repr(value) if "e" in repr(value) else f"{value!r}e0"
