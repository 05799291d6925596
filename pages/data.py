"""Step 1: the table of past cases."""

import streamlit as st

from otr_core.hosting import sign_in
from otr_core.tables.examples import EXAMPLES, Example
from pages.forms import project_menu, upload
from pages.forms.files import files_uploader
from pages.forms.reading import described, reading_view
from pages.forms.steps import is_called_for, steps_form
from pages.server import warm_up
from pages.session.state import visit
from pages.session.uploads import CASES, MORE_CASES, Upload
from pages.views import text, widgets

PREVIEW_ROWS, PREVIEW_COLUMNS = 100, 200
EXAMPLES_ACROSS = 2


def open_example(example: Example) -> None:
    visit().forget_uploads()
    visit().load_table(example.table(), example.title)
    visit().load_spec(example.spec)


def show_examples() -> None:
    for index, (name, example) in enumerate(EXAMPLES.items()):
        if index % EXAMPLES_ACROSS == 0:
            row = st.columns(EXAMPLES_ACROSS)
        with row[index % EXAMPLES_ACROSS].container(border=True, height="stretch", gap="xsmall"):
            st.button(
                f"**{example.title}**",
                f"example {name}",
                type="tertiary",
                icon=":material/arrow_forward:",
                icon_position="right",
                on_click=open_example,
                args=(example,),
            )
            text.aside(example.description)


def ask_preparation(first: Upload) -> None:
    bench = visit().bench()
    is_needed = is_called_for(bench)
    if is_needed or st.toggle("Prepare it first: add more files, combine rows or work out columns"):
        with st.expander("Prepare the table", expanded=True, icon=":material/construction:"):
            files_uploader("More files, such as terms or visits", MORE_CASES, first)
            steps_form(bench)


widgets.header(
    "Who should get which treatment?",
    "Bring a table of past cases. OTR Advisor learns a rule for choosing, then tests on people it "
    "has not seen whether that beats giving everyone the same.",
)
uploaded = upload.table_uploader(
    "Past cases: a row per person, with what they got, what happened, and what was known before",
    CASES,
    named=False,
)
where = "your organization's server" if sign_in() else "this computer"
st.caption(
    f":material/lock: Your table stays in the memory of {where}. It is sent nowhere else, and "
    "never written to disk."
)
had_table = visit().table is not None
visit().use_uploads()
if not had_table and visit().table is not None:
    project_menu.save_and_close()  # the sidebar was drawn before there was anything to save

if (table := visit().table) is None:
    project_menu.open_saved(warm_up.wait_for_libraries)
    st.subheader("Or try an example", anchor=False)
    show_examples()
    st.stop()

with st.container(horizontal=True, vertical_alignment="center"):
    text.say(f"In use: “{visit().table_name}”")
    st.button("Remove this table", on_click=visit().remove_table)
if uploaded:
    ask_preparation(uploaded)
name = "The prepared table" if visit().settings.get("prepare") else visit().table_name
text.heading(f"{name}: {len(table):,} rows, {table.shape[1]:,} columns")
if uploaded and uploaded.table is not None:
    text.findings(uploaded.table.findings)
warnings = st.container()
with st.container(horizontal=True):
    widgets.go_to("variables", "Next: variables")
    if visit().spec is not None:
        widgets.go_to("fit", "Skip to the fit", primary=False)
preview, reading = st.tabs(["First rows", "How each column was read"])
with preview:
    widgets.table(table.iloc[:PREVIEW_ROWS, :PREVIEW_COLUMNS])
with reading:
    reading_view(table)
if problems := [problem for problem in described(table).problem if problem]:
    with warnings:
        remedy = "This matters only for columns that you use. Correct them in the second tab below."
        text.notice("warning", *problems[:3], remedy)
project_menu.open_saved(warm_up.wait_for_libraries)
with st.expander("Open an example instead"):
    show_examples()
