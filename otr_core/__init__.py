"""Learn who should get which treatment, and whether personalizing helps at all."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Loaded on first use, so that opening a rule does not wait for the fitting libraries.
_HOMES = {
    "InputError": "basics.errors",
    "Result": "result",
    "Rule": "rules.rule",
    "RuleLearner": "rule_learner",
    "Spec": "basics.spec",
    "Step": "basics.steps",
    "check_rule": "checking.rule_check",
    "compare_rules": "checking.refreshed",
    "deans_page": "report.dean",
    "fit": "result",
    "load_rule": "rules.rule",
    "optimal_tree": "engines.exact",
    "prepare": "steps.running",
    "read_table": "tables.reading",
    "review": "tables.review",
    "OpenQuestions": "findings",
    "report_docx": "report.word",
    "report_figures": "report.word",
    "report_html": "report.document",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
