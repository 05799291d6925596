"""The web app's navigation. Start it with `otr` or `streamlit run app.py`."""

from pathlib import Path

import streamlit as st
from starlette.middleware import Middleware

from otr_core.basics.errors import InputError
from otr_core.hosting import desk_only
from pages.forms import project_menu
from pages.server import guard, resuming, warm_up
from pages.server.start import lifespan
from pages.session.job import UNEXPECTED
from pages.views import text

ROOT = Path(__file__).parent
LOGO = (ROOT / "pages/views/logo.svg").read_text()
ICON = LOGO.replace("190", "32")  # the mark without the name
CLICKS = (ROOT / "pages/views/clicks.js").read_text(encoding="utf-8")

# Each page's file in pages/, its title and its icon.
LEARN = [
    ("data", "1. Data", "table"),
    ("variables", "2. Variables", "checklist"),
    ("fit", "3. Fit", "play_circle"),
    ("results", "4. Results", "insights"),
    ("checks", "5. Checks", "fact_check"),
]
USE = [
    ("recommend", "Recommend", "person"),
    ("download", "Download", "download"),
    ("check_rule", "Check a rule", "rule"),
]
FURTHER = [("groups", "Groups", "groups"), ("experiments", "Experiments", "science")]
DESK = USE[:1]  # all that a desk-only server offers


def main() -> None:
    st.set_page_config("OTR Advisor", ICON, layout="wide", initial_sidebar_state=230)
    st.logo(LOGO, size="large", icon_image=ICON)
    st.html(ROOT / "pages/views/style.css")
    with st.container(key="unseen"):
        st.html(f"<script>{CLICKS}</script>", unsafe_allow_javascript=True)
    sections = {"Learn a rule": LEARN, "Use a rule": USE, "Go further": FURTHER}
    page = st.navigation(
        {
            section: [
                st.Page(ROOT / f"pages/{name}.py", title=title, icon=f":material/{icon}:")
                for name, title, icon in pages
            ]
            for section, pages in ({"": DESK} if desk_only() else sections).items()
        },
        expanded=True,
    )
    guard.require_sign_in()
    resuming.resume()
    if page.url_path:  # the first page needs none of them
        warm_up.wait_for_libraries()
    project_menu.save_and_close()
    try:
        page.run()
    except InputError as error:
        text.notice("serious", error.plain)
    finally:
        warm_up.begin_now()


def apologize(error: Exception) -> bool:
    text.notice("serious", error.plain if isinstance(error, InputError) else UNEXPECTED)
    st.button("Go back", type="primary")  # a failed callback leaves no page, until the next run
    return True


app = st.App(
    main, lifespan=lifespan, middleware=[Middleware(guard.Guard)], on_script_error=apologize
)
