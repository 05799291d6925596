"""`otr examples`"""

import argparse
from pathlib import Path

from otr_core.basics.errors import InputError
from otr_core.cli import console
from otr_core.hosting import library


def register(commands: console.Commands) -> None:
    command = commands.add_parser("examples", help="fit the example rules into the library anew")
    command.add_argument(
        "--models", type=Path, metavar="DIR", default=argparse.SUPPRESS, help="the library"
    )
    command.set_defaults(run=examples)


def examples(given: argparse.Namespace) -> None:
    from otr_core.analysis.fitting import run
    from otr_core.rules.library import add_example
    from otr_core.tables.examples import EXAMPLES

    for name, example in EXAMPLES.items():
        try:
            table = example.table()
        except InputError as error:
            console.say(f"Skipped. {error}")
            continue
        rule = run(table, example.spec).rule
        path = add_example(given.models or library(), name, rule)
        console.say(f"{path}: {rule.headline}")
