"""What the desk calls each column, in place of a name such as karnof."""

import streamlit as st

from pages.forms.form import Form
from pages.forms.roles import Stage
from pages.views import text

ACROSS = 2
MOST_ASKED = 60  # more fields would slow the page; a settings file can label the rest


def ask_labels(form: Form, stages: list[Stage]) -> None:
    names = [name for stage in stages for name in stage["covariates"]]
    labels = {name: label for name, label in form.old.get("labels", {}).items() if name in names}
    with st.expander("Names and units for the desk", icon=":material/label:"):
        st.caption(
            "Such as “Weight, kg”. To name the arms, replace the treatment's values under "
            "“Correct a column's kind or values”."
        )
        for place, name in enumerate(names[:MOST_ASKED]):
            if place % ACROSS == 0:
                row = st.columns(ACROSS, vertical_alignment="bottom")
            key = form.key(f"label of {name}", labels.get(name, ""))
            question = text.literal(f"Show “{name}” as")
            labels[name] = row[place % ACROSS].text_input(question, key=key).strip()
    form.new["labels"] = {name: label for name, label in labels.items() if label}
