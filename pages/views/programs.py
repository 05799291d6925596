"""The Results page's view of programs and terms."""

from otr_core.analysis.fit import Fit
from otr_core.report.programs import program_sentences, term_sentences, term_table
from pages.session.state import visit
from pages.views import text


def programs_and_terms(result: Fit) -> None:
    if sentences := visit().remember("programs", result, None, lambda: program_sentences(result)):
        text.heading("What each program does")
        text.aside("Each is added to whatever other programs a person had.")
        text.bullets(sentences)
    if sentences := term_sentences(result):
        text.heading("The effects by term")
        text.say(*sentences)
    if (table := term_table(result)) is not None:
        text.table(table)
        text.aside(f"The change in {result.rule.scale.name}, with its 95% interval.")
