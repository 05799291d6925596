"""Where the report answers each reporting item, and what only the author can supply.

The TRIPOD+AI numbers are the statement's own (CC BY 4.0), with the topics shortened. The PATH rows
are a summary by theme, and have no numbers.
"""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from otr_core.report import sections as at
from otr_core.report.blocks import Block, Grid, Heading, Paragraph

ALL = "All of it"


class Item(NamedTuple):
    topic: str
    sections: tuple[str, ...] = ()
    author: str = ALL  # what is left to supply, where the report has those sections


PATH = (
    Item("Why benefit may vary with risk here, and the trade-off that would change a decision"),
    Item(
        "A model of baseline risk",
        (at.BY_RISK,),
        "Say whether an external model exists, which is preferred",
    ),
    Item("How well that model discriminates, and its calibration", (at.BY_RISK,), ""),
    Item("The spread of predicted risk, overall and by arm", (at.BY_RISK,), ""),
    Item("Absolute and relative effects across strata of risk", (at.BY_RISK,), ""),
    Item(
        "Subgroups, one variable at a time",
        (at.BY_SUBGROUP,),
        "Say which were specified beforehand, and why",
    ),
    Item("Harms beside benefits", (at.HARMS,), "Any harm that the table does not hold"),
    Item("Translation to practice", (at.BY_THRESHOLD,), "The threshold that suits your patients"),
    Item(
        "Modelling the effect itself, and its caveats",
        (at.METHODS, at.BY_THRESHOLD, at.CHECKS),
        "Prior evidence for each effect modifier, and validation elsewhere",
    ),
)
TRIPOD = {
    "1": Item("Title"),
    "2": Item("Abstract", (at.SUMMARY,), "Context, setting and registration"),
    "3a–c": Item("Context, target population and known inequalities"),
    "4": Item("Objectives", (at.QUESTION,), "Why the study was done"),
    "5a–b": Item("Sources and dates of the data"),
    "6a": Item("Setting and centres"),
    "6b": Item("Eligibility", (at.FLOW,), "The criteria for entering the table"),
    "6c": Item("Treatments received", (at.QUESTION, at.METHODS), "What each arm consisted of"),
    "7": Item("Preparing the data", (at.QUESTION, at.CHECKS), "Whatever was done beforehand"),
    "8a": Item("Outcome and horizon", (at.QUESTION,), "How and when it was assessed"),
    "8b–c": Item("Who assessed the outcome, and blinding"),
    "9a": Item("Choice of predictors", (at.QUESTION,), "Why these were chosen"),
    "9b–c": Item("How, when and by whom predictors were measured"),
    "10": Item("Sample size", (at.FLOW,), "How the size was arrived at"),
    "11": Item("Missing data", (at.FLOW, at.BASELINE, at.METHODS), "Why values are missing"),
    "12a": Item("How the data were partitioned", (at.METHODS,), ""),
    "12b": Item("How predictors were handled", (at.METHODS,), "The details of the method"),
    "12c": Item(
        "Type of model, and internal validation", (at.METHODS, at.SETTINGS), "Why this method"
    ),
    "12d": Item("Handling of differences between clusters"),
    "12e": Item("Measures of performance", (at.METHODS, at.EVIDENCE), ""),
    "12f": Item("Model updating", author="None was done here"),
    "12g": Item("How predictions were calculated", (at.METHODS, at.RULE), ""),
    "13": Item("Class imbalance", author="Nothing was resampled here"),
    "14": Item("Fairness", (at.AUDIT,), "Why these groups"),
    "15": Item(
        "The model's output and thresholds",
        (at.QUESTION, at.RULE),
        "The reasons for any cost or threshold",
    ),
    "16": Item("Training against evaluation data", (at.METHODS,), "Any external data"),
    "17": Item("Ethical approval and consent"),
    "18a–e": Item("Funding, conflicts, protocol, registration and data sharing"),
    "18f": Item("Code sharing", (at.SETTINGS,), "Where readers can get the files"),
    "19": Item("Patient and public involvement"),
    "20a": Item(
        "Flow of participants", (at.FLOW, at.SUMMARY), "Earlier exclusions, and follow-up time"
    ),
    "20b": Item(
        "Characteristics", (at.BASELINE,), "Dates, and differences between demographic groups"
    ),
    "20c": Item("Comparison with the development data", author="Only for external data"),
    "21": Item(
        "People and events in each analysis", (at.SUMMARY, at.FLOW), "Events among those held out"
    ),
    "22": Item("The full model", (at.RULE,), "Attach the rule file or an export"),
    "23a": Item("Performance, with intervals", (at.EVIDENCE, at.BY_THRESHOLD, at.AUDIT), ""),
    "23b": Item("Performance across clusters"),
    "24": Item("Results of updating", author="None was done here"),
    "25": Item("Interpretation", (at.SUMMARY,), "In the light of other studies, and of fairness"),
    "26": Item("Limitations", (at.LIMITS, at.CHECKS), "Those of the data's source"),
    "27a–c": Item("Use in practice, and next steps"),
}


def checklist(present: Collection[str]) -> Iterator[Block]:
    """`present` names the sections that this report has something in."""

    def row(item: Item) -> list[str]:
        found = [name for name in item.sections if name in present]
        left = ALL if item.sections and not found else item.author
        return [item.topic, "; ".join(found) or "–", left or "–"]

    header = ["Topic", "Where in this report", "For the author to supply"]
    yield Heading(at.CHECKLIST, new_page=True)
    yield Grid(
        header,
        [row(item) for item in PATH],
        "Themes of the PATH statement (Kent et al., Ann Intern Med 2020;172:35–45) and of the "
        "checklist that preceded it (Kent et al., Trials 2010;11:85).",
    )
    yield Grid(
        ["Item", *header],
        [[number, *row(item)] for number, item in TRIPOD.items()],
        "TRIPOD+AI (Collins et al., BMJ 2024, doi:10.1136/bmj-2023-078378).",
    )
    yield Paragraph("The topics are summaries. Submit each statement's own checklist.", "quiet")
