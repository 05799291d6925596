"""Whom the rule serves badly."""

from functools import partial

import streamlit as st

from otr_core.report.figures.groups import exhibits
from otr_core.report.groups import gap_table, group_table
from pages.session.state import visit
from pages.views import text, widgets

widgets.header("Groups", "Does the rule serve every group of people well?")
result = widgets.need_result()
if result.evaluation is None:
    message = "The audit needs a fit that was tested on held-out people."
    widgets.empty_state(message, "fit", "Go to the fit")
study, scale = result.study, result.rule.scale
spec = study.spec
later = {spec.outcome, spec.event, *(n for s in spec.decisions for n in s.treatments)}
later |= {name for stage in spec.decisions[1:] for name in stage.covariates}
names = [str(name) for name in study.table.columns if name not in later]
column = st.selectbox(
    "Group people by",
    names,
    names.index(study.group.name) if study.group else None,
    placeholder="Choose a column",
    help="Any column that was known before the decision, whether or not the rule may use it. A "
    "number with many values is cut into quarters.",
)
if column is None:
    text.notice("info", "Choose a column, such as sex or site, to see how each group would fare.")
    st.stop()
stage = widgets.choose_stage(len(study.stages), "stage audited")
audit = visit().remember("audit", result, (column, stage), partial(result.audit, column, stage))
assert audit is not None

if audit.findings:
    text.findings(audit.findings)
else:
    text.notice("info", "No group is shown to do worse than now, or to be predicted less well.")
widgets.table(group_table(audit, scale))
for shown in exhibits(audit, scale, result.rule.stage(stage).arms):
    widgets.exhibit(shown)
if len(audit.gaps):
    text.heading("Are the gaps real?")
    text.aside(
        f"Each group minus the largest, “{audit.gaps.against.iloc[0]}”. The intervals are widened "
        "for the number of groups."
    )
    widgets.table(gap_table(audit, scale))
if any(finding.code != "group_too_small" for finding in audit.findings):
    text.heading("What to try")
    text.bullets(
        [
            f"If it is right to treat these groups differently, let the rule use “{column}”.",
            f"Under Variables, audit the rule by “{column}”. Then, in the advanced settings of the "
            "fit, choose “Train for the worst-served group”.",
            "Collect more cases from the group that is served worst.",
        ]
    )
    widgets.go_to("variables", "Go to the variables", primary=False)
