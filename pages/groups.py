"""Who gets what under the rule, and who gains."""

from functools import partial

import streamlit as st

from otr_core.analysis.fit import Fit
from otr_core.columns.writing import to_csv
from otr_core.evidence.groups import Audit
from otr_core.evidence.other_columns import columns_in_use
from otr_core.findings.evidence import GroupGap, GroupsComeLater, GroupWorseOff
from otr_core.report.figures import groups as figures
from otr_core.report.groups import HOW_TO_READ, audit_headline, gap_table, group_table, titled
from otr_core.tables.study import Study
from otr_core.tables.timing import Timeline
from pages.forms.lasting import lasting
from pages.forms.suitable import as_groups
from pages.session.state import visit
from pages.views import text, widgets
from pages.views.file_names import file_name, stem


def can_be_groups(study: Study, names: list[str]) -> list[str]:
    timeline = Timeline(study.whole, study.spec)
    return [name for name in as_groups(study.table, names) if not timeline.is_later(name)]


def choose_column(result: Fit) -> str | None:
    """The covariates come first, as they are known to precede the decision."""
    study, stage = result.study, result.study.stages[0]
    taken, names = columns_in_use(study), stage.encoder.names[: stage.covariates]
    names += [str(name) for name in study.table.columns if str(name) not in taken]
    names = visit().remember("group columns", result, None, partial(can_be_groups, study, names))
    start = study.group and study.group.name
    return lasting(
        st.selectbox,
        "Group people by",
        names,
        None,
        study.whole.title,
        key=f"audit {visit().mark('audit', result)}",
        initial=start if start in names else None,
        placeholder="Choose a column",
        help="Any column that was known before the decision, whether or not the rule may use it. A "
        "number with many values is cut into quarters.",
    )


def remedies(result: Fit, column: str) -> list[str]:
    title = result.study.whole.title(column)  # the lists on Variables go by the file's names
    tips = [
        "Collect more cases from the group that is served worst.",
        f"Under Variables, audit the rule by “{column}”. Then, in the advanced settings of the "
        "fit, choose “Train for the worst-served group”.",
    ]
    if column not in result.rule.stage().encoder.names:
        tips.append(
            f"If “{title}” was known before the decision, and it is right to treat these groups "
            "differently, let the rule use it."
        )
    return tips


def details(result: Fit, audit: Audit) -> None:
    with st.expander("For analysts: prediction errors, and each gap between groups"):
        if errors := figures.errors(audit, result.rule.scale):
            widgets.exhibit(errors)
        text.aside(
            f"Each group minus the largest, “{audit.gaps.against.iloc[0]}”. The intervals are "
            "widened for the number of groups."
        )
        widgets.table(gap_table(audit, result.rule.scale))


widgets.header("Groups", "Who gets what under the rule, and who gains?")
result = widgets.need_result()
if result.evaluation is None:
    message = "The audit needs a fit that was tested on held-out people."
    widgets.empty_state(message, "fit", "Go to the fit")
column, visit().audited = choose_column(result), None
if column is None:
    text.notice("info", "Choose a column, such as sex or site, to see how each group would fare.")
    st.stop()
scale, stage = result.rule.scale, widgets.choose_stage(len(result.study.stages), "stage audited")
audit = visit().remember("audit", result, (column, stage), partial(result.audit, column, stage))
assert audit is not None
audit = titled(audit, result.study.whole)
if any(isinstance(finding, GroupsComeLater) for finding in audit.findings):
    text.findings(audit.findings)
    st.stop()
visit().audited = column

concerns = any(isinstance(finding, GroupWorseOff | GroupGap) for finding in audit.findings)
text.notice("warning" if concerns else "info", HOW_TO_READ, title=audit_headline(audit))
text.table(group_table(audit, scale))
text.findings(audit.findings)
shared = partial(to_csv, group_table(audit, scale, shareable=True))
what = f"groups of {stem(audit.column)}" + (
    f" at decision {stage}" if result.study.spec.stages else ""
)
widgets.download("Download this table", shared, file_name(what, ".csv", visit().result_name))
text.aside(
    "The download withholds anything that could point to fewer than 11 people. The report on the "
    "Download page now holds this audit too."
)
for shown in (figures.gains(audit, scale), figures.advice(audit, result.rule.stage(stage).arms)):
    if shown:
        widgets.exhibit(shown)
if concerns:
    text.heading("What to try")
    text.bullets(remedies(result, column))
    widgets.go_to("variables", "Go to the variables", primary=False)
if len(audit.gaps):
    details(result, audit)
