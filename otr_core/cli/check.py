"""`otr check`"""

import argparse
import json
from pathlib import Path

from otr_core.cli import console, fit

# The flags of `otr fit` that describe the table rather than the learning.
FLAGS = ["treatment", "outcome", "better", "covariates", "reference", "event_value", "event"]
FLAGS += ["competing_value", "horizon", "propensity", "id", "cluster", "weight", "group", "seed"]


def register(commands: console.Commands) -> None:
    command = commands.add_parser("check", help="test an existing rule on new outcomes")
    command.add_argument("rule", type=Path, help="a saved rule, or a written one in a .json file")
    console.add_table(command, "new cases with their outcomes, a row per person")
    for name in FLAGS:
        command.add_argument(f"--{name.replace('_', '-')}", **fit.FLAGS[name])
    command.add_argument("--spec", type=Path, help="a settings file; flags take precedence")
    command.add_argument("--json", action="store_true", help="print the summary as JSON")
    command.set_defaults(run=check)


def check(given: argparse.Namespace) -> None:
    import msgspec

    from otr_core.basics.spec import Spec
    from otr_core.checking.given_rules import WrittenRule
    from otr_core.checking.rule_check import check_rule
    from otr_core.report.checked import as_text
    from otr_core.rules import file
    from otr_core.rules.rule import load_rule

    written = given.rule.suffix.lower() == ".json"
    rule = WrittenRule.of(file.read(given.rule)) if written else load_rule(given.rule)
    table = console.read(given)
    settings = {name: getattr(given, name) for name in FLAGS}
    if given.spec:
        settings = msgspec.to_builtins(Spec.from_json(file.read(given.spec), **settings))
    found = check_rule(rule, table, progress=console.ProgressLine(), **settings)
    console.say(json.dumps(found.summary(), indent=2) if given.json else as_text(found))
