"""`otr recommend` and `otr allocate`"""

import argparse
from pathlib import Path

from otr_core.cli import console


def register(commands: console.Commands) -> None:
    recommend = commands.add_parser("recommend", help="advise each person in a file")
    allocate = commands.add_parser("allocate", help="fill a fixed number of seats")
    for command in (recommend, allocate):
        command.add_argument("rule", type=Path, help="a saved rule")
        console.add_table(command, "the people, a row each")
        command.add_argument("--stage", type=int, default=1)
        console.add_output(command, "a .csv or .xlsx file; CSV on standard output by default")
        command.set_defaults(run=advise, seats=None)
    allocate.add_argument(
        "--seats", type=seats, action="append", required=True, metavar="ARM=N", help="once per arm"
    )


def seats(text: str) -> tuple[str, int]:
    arm, count = text.rsplit("=", 1)
    return arm, int(count)


def advise(given: argparse.Namespace) -> None:
    from otr_core.columns.writing import to_csv, to_xlsx
    from otr_core.rules.advice import beside
    from otr_core.rules.rule import load_rule
    from otr_core.tables.reading import read_table

    rule, people = load_rule(given.rule), read_table(given.file, sheet=given.sheet)
    if given.seats is None:
        advice = rule.recommend(people, given.stage)
    else:
        advice = rule.allocate(people, dict(given.seats), given.stage)
    as_bytes = to_xlsx if given.out and given.out.suffix.lower() == ".xlsx" else to_csv
    console.emit(as_bytes(beside(people, advice)), given.out, given.overwrite)
