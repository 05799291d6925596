"""A rule in forms that work without the app."""

from typing import TYPE_CHECKING, NamedTuple

from otr_core.basics.errors import InputError

if TYPE_CHECKING:
    from otr_core.rules.fitted import FittedRule


class Format(NamedTuple):
    title: str
    description: str
    suffix: str
    any_rule: bool = False  # otherwise only trees and linear rules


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
        any_rule=True,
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
    if not rule.stage(stage).model.is_formula:
        raise InputError(
            f"The {FORMATS[format].title} covers trees and linear rules, and this rule is neither. "
            "Export its nearest short tree instead (`--short-tree`, or `rule.short_tree()`). "
            + " ".join(rule.short_tree_losses())
        )
    from otr_core.rules.exports import files

    if format == "sql":
        return files.sql(rule, stage, dialect).encode()
    return (files.calculator if format == "html" else files.python)(rule, stage).encode()
