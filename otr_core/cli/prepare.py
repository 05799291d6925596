"""`otr prepare`"""

import argparse
import json
from pathlib import Path

from otr_core.basics import saving
from otr_core.basics.errors import InputError
from otr_core.cli import console


def register(commands: console.Commands) -> None:
    command = commands.add_parser("prepare", help="propose steps for raw exports, or do them")
    console.add_table(command, "the raw exports")
    command.add_argument("--spec", type=Path, help="a settings file with the steps so far")
    console.add_output(command, "save the prepared table here, as CSV")
    command.set_defaults(run=prepare)


def prepare(given: argparse.Namespace) -> None:
    import msgspec

    from otr_core.basics.spec import as_steps
    from otr_core.columns.writing import to_csv
    from otr_core.rules import file
    from otr_core.steps.proposals import propose
    from otr_core.steps.running import Worked
    from otr_core.steps.words import sentence

    saving.check_outputs([given.out], [*console.paths(given), given.spec], given.overwrite)
    try:
        settings = json.loads(file.read(given.spec)) if given.spec else {}
        asked = settings.get("prepare", [])
    except (json.JSONDecodeError, UnicodeError, RecursionError, AttributeError):
        raise InputError("The settings file is not a JSON object.") from None
    worked = Worked.of(console.read(given), as_steps(asked))
    several, lines = len(worked.tables) > 1, []
    for number, (step, applied) in enumerate(zip(worked.steps, worked.applied, strict=True), 1):
        lines.append(f"{number}. {sentence(step, several)} Rows: {len(applied.table):,}.")
        lines += [f"   {finding.message}" for finding in applied.findings]
    for proposal in propose(worked.tables, worked.steps):
        lines.append(f"Proposed: {proposal.title}")
        lines += [f"   {msgspec.json.encode(step).decode()}" for step in proposal.steps]
    if given.out:
        console.emit(to_csv(worked.table.as_typed()), given.out, given.overwrite)
    console.say("\n".join(lines) or "There is no step to propose.")
