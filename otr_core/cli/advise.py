"""`otr recommend` and `otr allocate`"""

import argparse
from pathlib import Path

from otr_core.basics import saving
from otr_core.cli import console


def register(commands: console.Commands) -> None:
    recommend = commands.add_parser("recommend", help="advise each person in a file")
    allocate = commands.add_parser("allocate", help="fill a fixed number of seats")
    for command in (recommend, allocate):
        command.add_argument("rule", type=Path, help="a saved rule")
        console.add_table(command, "the people, a row each")
        command.add_argument("--stage", type=int, default=1)
        command.add_argument(
            "--period", help="for steps over terms: one, or all; the latest by default"
        )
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
    from otr_core.report.cohort import cohort_remarks
    from otr_core.rules.advice import beside
    from otr_core.rules.rule import load_rule
    from otr_core.steps.replay import LATEST_PERIOD, in_period, replay
    from otr_core.steps.running import Preparation

    saving.check_outputs([given.out], [given.rule, *console.paths(given)], given.overwrite)
    rule = load_rule(given.rule)
    whole = replay(rule.steps, console.read(given), rule.stage(given.stage).encoder.names)
    table = in_period(rule.steps, whole, given.period or LATEST_PERIOD)
    for finding in Preparation.of(whole).findings:
        console.remark(finding.message)
    if len(table) < len(whole) and given.period is None:
        console.remark("The latest period is advised. Name another, or “all”, with --period.")
    people = table.frame
    if given.seats is None:
        advice = rule.recommend(people, given.stage)
    else:
        advice = rule.allocate(people, dict(given.seats), given.stage)
    if given.out and given.out.suffix.lower() == ".xlsx":
        data = to_xlsx(beside(table.as_typed(keep_numbers=True), advice))
    else:
        data = to_csv(beside(table.as_typed(), advice))
    console.emit(data, given.out, given.overwrite)
    for remark in cohort_remarks(table, advice):
        console.remark(remark)
