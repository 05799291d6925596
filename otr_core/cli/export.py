"""`otr export`"""

import argparse
from pathlib import Path

from otr_core.basics import saving
from otr_core.cli import console
from otr_core.rules.exports import DIALECTS, FORMATS


def register(commands: console.Commands) -> None:
    command = commands.add_parser("export", help="write a rule in a form that works without otr")
    command.add_argument("rule", type=Path, help="a saved rule")
    command.add_argument("--format", choices=FORMATS, required=True)
    console.add_output(command, "the file to write; standard output by default")
    command.add_argument("--dialect", choices=DIALECTS, default="sqlite", help="of the SQL")
    command.add_argument("--stage", type=int, default=1)
    command.add_argument(
        "--short-tree",
        action="store_true",
        help="export the nearest short tree, which fits on paper, in place of the rule itself",
    )
    command.set_defaults(run=export)


def export(given: argparse.Namespace) -> None:
    from otr_core.rules.rule import load_rule

    saving.check_outputs([given.out], [given.rule], given.overwrite)
    rule = load_rule(given.rule)
    chosen = rule.short_tree() if given.short_tree else rule
    console.emit(
        chosen.export(given.format, given.stage, given.dialect), given.out, given.overwrite
    )
    for line in rule.short_tree_losses() if given.short_tree else ():
        console.remark(line)
