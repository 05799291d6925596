"""`otr fit`"""

import argparse
import json
import re
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import otr_core
from otr_core.basics import saving
from otr_core.cli import console


def further_outcome(text: str) -> dict[str, Any]:
    """COLUMN:higher or COLUMN:lower, and then perhaps :WEIGHT."""
    if not (found := re.fullmatch(r"(.+):(higher|lower)(?::(\d*\.?\d+))?", text)):
        raise argparse.ArgumentTypeError("write it as bleed:lower, or bleed:lower:0.5 to weigh it")
    return {"outcome": found[1], "better": found[2], "weight": found[3] and float(found[3])}


# Settings that a flag can give; the others come from the settings file.
FLAGS: dict[str, dict[str, Any]] = {
    "treatment": {"type": console.names, "help": "a column, or several: a,b"},
    "outcome": {},
    "better": {"choices": ["higher", "lower"], "help": "which way the outcome is better"},
    "covariates": {"type": console.names, "help": "columns known before the decision: a,b,c"},
    "method": {},
    "compare": {"type": console.names, "help": "other methods; the best of all is kept"},
    "require": {"choices": ["proof"], "help": "advise one arm unless personalizing is proven"},
    "reference": {"help": "the arm that the others are compared with"},
    "event_value": {"type": console.names, "help": "the value that counts as the event"},
    "event": {"help": "the column that marks an event, when the outcome is a time"},
    "competing_value": {"type": console.names, "help": "the value that rules the event out"},
    "horizon": {"type": float},
    "also": {
        "type": further_outcome,
        "action": "append",
        "metavar": "COLUMN:BETTER[:WEIGHT]",
        "help": "a further outcome, such as bleed:lower; with a weight it counts in the choice",
    },
    "propensity": {"choices": ["randomized"]},
    "population": {"choices": ["everyone", "comparable", "treated"], "help": "whom it is about"},
    "negative_control": {"help": "an outcome that no arm can change, as a test for bias"},
    "rule_covariates": {"type": console.names, "help": "the covariates that the rule may use"},
    "subgroups": {"type": console.names, "help": "columns by which to show the benefit"},
    "id": {},
    "cluster": {},
    "weight": {},
    "period": {"help": "the column of terms or dates; the test goes forward in time"},
    "group": {"help": "the column of the group audit"},
    "folds": {"type": int},
    "seed": {"type": int},
}


def register(commands: console.Commands) -> None:
    command = commands.add_parser("fit", help="learn a rule and test it on held-out people")
    console.add_table(command, "past cases, a row per person")
    for name, details in FLAGS.items():
        command.add_argument(f"--{name.replace('_', '-')}", **details)
    command.add_argument("--spec", type=Path, help="a settings file; flags take precedence")
    console.add_output(command, "save the rule here")
    command.add_argument("--report", type=Path, help="save the report here, as .html or .docx")
    command.add_argument("--figures", type=Path, help="save the report's figures here, as .zip")
    command.add_argument(
        "--review", action="store_true", help="show how the table will be read, and do not fit"
    )
    command.add_argument(
        "--by-risk", action="store_true", help="add the benefit by risk, subgroup and threshold"
    )
    command.add_argument("--against", type=Path, help="the rule in use, to compare with")
    command.add_argument("--json", action="store_true", help="print the summary as JSON")
    command.add_argument("--scheduler", help="a Dask cluster's address; it receives the data")
    command.set_defaults(run=fit)


def fit(given: argparse.Namespace) -> None:
    from otr_core.basics.spec import Spec
    from otr_core.rules import file
    from otr_core.rules.rule import load_rule

    settings = file.read(given.spec) if given.spec else b"{}"
    saving.check_outputs(
        [given.out, given.report, given.figures],
        [*console.paths(given), given.spec],
        given.overwrite,
    )
    table = console.read(given)
    in_use = load_rule(given.against) if given.against else None
    spec = Spec.from_json(settings, **{name: getattr(given, name) for name in FLAGS})
    if given.review:
        from otr_core.report.review import review_text
        from otr_core.tables.mapping import build_study
        from otr_core.tables.review import Review

        console.say(review_text(Review(build_study(table, spec))))
        return

    from otr_core.analysis.fitting import run
    from otr_core.report.text import as_text
    from otr_core.result import Result

    with workers(given.scheduler):
        result = run(table, spec, console.ProgressLine())
    if given.out:
        result.rule.save(given.out, given.overwrite)
    if given.report:
        name = ", ".join(path.name for path in console.paths(given))
        if given.report.suffix.lower() == ".docx":
            report = otr_core.report_docx(result, name)
        else:
            report = otr_core.report_html(result, name).encode()
        console.emit(report, given.report, given.overwrite)
    if given.figures:
        console.emit(otr_core.report_figures(result), given.figures, given.overwrite)
    if in_use is not None:
        from otr_core.checking.refreshed import compare_rules
        from otr_core.report.programs import refreshed_sentences

        for sentence in refreshed_sentences(compare_rules(result, in_use), result.rule.scale):
            console.remark(sentence)
    if not given.json:
        console.say(as_text(result, given.by_risk))
        return
    summary = Result.of(result).summary()
    if given.by_risk:
        summary["by_risk"] = json.loads(result.by_risk().to_json(orient="records"))
    console.say(json.dumps(summary, indent=2))


def workers(scheduler: str | None) -> AbstractContextManager[object]:
    if scheduler is None:
        return nullcontext()
    from otr_core.basics.cluster import on_cluster

    return on_cluster(scheduler)
