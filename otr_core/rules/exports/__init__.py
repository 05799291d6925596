"""A rule in forms that work without the app."""

from typing import TYPE_CHECKING, NamedTuple

from otr_core.basics.errors import InputError

if TYPE_CHECKING:
    from otr_core.rules.fitted import FittedRule


class Format(NamedTuple):
    title: str
    description: str
    suffix: str


FORMATS = {
    "html": Format(
        "HTML calculator", "One web page that advises one person at a time, offline.", ".html"
    ),
    "sql": Format("SQL expression", "Gives each row of a database table its treatment.", ".sql"),
    "python": Format("Python function", "Needs nothing but Python.", ".py"),
    "joblib": Format(
        "joblib file",
        "Has a scikit-learn-style predict, and needs OTR Advisor installed.",
        ".joblib",
    ),
}
DIALECTS = {
    "sqlite": "SQLite",
    "duckdb": "DuckDB",
    "postgres": "PostgreSQL",
    "mysql": "MySQL or MariaDB",
    "tsql": "SQL Server 2022 or later",
    "oracle": "Oracle",
    "snowflake": "Snowflake",
    "bigquery": "BigQuery",
    "databricks": "Databricks",
}


def export(rule: "FittedRule", format: str, stage: int = 1, dialect: str = "sqlite") -> bytes:
    """One stage's rule as a file that advises exactly as `rule.recommend` does."""
    for setting, given, known in (("format", format, FORMATS), ("SQL dialect", dialect, DIALECTS)):
        if given not in known:
            raise InputError(f"There is no {setting} “{given}”. Choose from {', '.join(known)}.")
    if format == "joblib":
        from otr_core.rules.exports.estimator import joblib_file

        return joblib_file(rule, stage)
    if format == "sql":
        from otr_core.rules.exports.sql import sql  # SQLGlot is slow to import

        return sql(rule, stage, dialect).encode()
    from otr_core.rules.exports import files

    return (files.calculator if format == "html" else files.python)(rule, stage).encode()
