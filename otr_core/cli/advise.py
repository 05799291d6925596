"""`otr recommend` and `otr allocate`"""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from otr_core.basics import saving
from otr_core.basics.errors import InputError
from otr_core.cli import console

if TYPE_CHECKING:
    from otr_core.rules.offer import Offer

PAIRS = {
    "--seats": ("NAME=N", "once per program or arm"),
    "--money": ("NAME=AMOUNT", "what one seat costs, for --budget"),
    "--least-share": ("GROUP=SHARE", "a group's smallest share of each program's seats, 0 to 1"),
}
TERMS: dict[str, tuple[type, str]] = {
    "--budget": (float, "the money that there is"),
    "--most-programs": (int, "for one person"),
    "--group": (str, "the column of the groups"),
    "--lottery": (float, "the share of the seats to fill at random, 0 to 1"),
    "--seed": (int, "of the lottery"),
}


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
        command.set_defaults(run=advise, allocates=False, dean=None)
    for flag, (form, purpose) in PAIRS.items():
        allocate.add_argument(flag, type=pair, action="append", metavar=form, help=purpose)
    for flag, (kind, purpose) in TERMS.items():
        allocate.add_argument(flag, type=kind, help=purpose)
    allocate.add_argument("--dean", type=Path, metavar="FILE", help="save the dean's page here")
    allocate.set_defaults(allocates=True)


def pair(text: str) -> tuple[str, float]:
    name, number = text.rsplit("=", 1)
    return name, float(number)


def offer(given: argparse.Namespace) -> "Offer":
    from otr_core.rules.offer import Offer

    stated = {flag[2:].replace("-", "_"): flag in PAIRS for flag in (*PAIRS, *TERMS)}
    terms: dict[str, Any] = {
        name: dict(value) if is_pairs else value
        for name, is_pairs in stated.items()
        if (value := getattr(given, name)) is not None
    }
    if not terms.keys() & {"seats", "budget", "most_programs"}:
        raise InputError("Give a limit: --seats, --budget or --most-programs.")
    return Offer(**terms)


def advise(given: argparse.Namespace) -> None:
    from otr_core.columns.writing import to_csv, to_xlsx
    from otr_core.report.cohort import cohort_remarks, with_calls
    from otr_core.rules.advice import beside
    from otr_core.rules.rule import load_rule
    from otr_core.steps.replay import LATEST_PERIOD, in_period, replay
    from otr_core.steps.running import Preparation

    saving.check_outputs(
        [given.out, given.dean], [given.rule, *console.paths(given)], given.overwrite
    )
    rule = load_rule(given.rule)
    whole = replay(rule.steps, console.read(given), rule.stage(given.stage).encoder.names)
    table = in_period(rule.steps, whole, given.period or LATEST_PERIOD)
    for finding in Preparation.of(whole).findings:
        console.remark(finding.message)
    if len(table) < len(whole) and given.period is None:
        console.remark("The latest period is advised. Name another, or “all”, with --period.")
    people = table.frame
    page = None
    if given.allocates:
        found = rule.allocation(people, offer(given), given.stage)
        advice = found.table
        if given.dean:
            from otr_core.report.dean import DeansPage

            page = DeansPage(rule, found).html(given.rule.stem)
    else:
        advice = with_calls(rule, people, given.stage)
    if given.out and given.out.suffix.lower() == ".xlsx":
        data = to_xlsx(beside(table.as_typed(keep_numbers=True), advice))
    else:
        data = to_csv(beside(table.as_typed(), advice))
    console.emit(data, given.out, given.overwrite)
    if page is not None:
        saving.write(given.dean, page.encode(), given.overwrite)
    for remark in cohort_remarks(table, advice):
        console.remark(remark)
