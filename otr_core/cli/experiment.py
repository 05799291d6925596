"""`otr experiment`"""

import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from otr_core.basics import saving
from otr_core.basics.errors import InputError
from otr_core.cli import console
from otr_core.cli.fit import FLAGS, workers

if TYPE_CHECKING:
    from otr_core.experiments.known_effects import KnownStudy

QUESTION = ("treatment", "outcome", "covariates", "event_value", "reference", "cluster", "weight")
SWITCH = {"off": [False], "on": [True], "both": [False, True]}


def register(commands: console.Commands) -> None:
    command = commands.add_parser("experiment", help="compare methods where the truth is known")
    add = command.add_argument
    add("file", type=Path, nargs="?", help="a table with columns of true values")
    console.add_layout(command)
    add("--simulated", type=console.names, default=[], help="built-in studies: toy,minority")
    for name in QUESTION:
        add(f"--{name.replace('_', '-')}", **FLAGS[name])
    add("--group", type=console.names, default=[], help="a column, or several for a study each")
    add("--truth", type=pairs, default={}, metavar="ARM=COLUMN,…", help="true means, or effects")
    add("--dataset", help="the column that tells replications apart; else random splits")
    add("--test", help="the yes/no column that marks test rows; else a random quarter")
    add("--methods", type=console.names, help="tarnet by default")
    add("--group-dro", choices=SWITCH, default="both")
    add("--group-heads", choices=SWITCH, default="both")
    add("--folds", type=numbers, help="numbers of cross-fitting folds; 2,5 by default")
    add("--options", type=json.loads, help='held fixed, as JSON: {"width": 100}')
    for name in ("datasets", "initializations"):
        add(f"--{name}", type=int, help="5 by default")
    add("--seed", type=int, default=0)
    console.add_output(command, "save every fit's errors here, as CSV")
    add("--changes", type=Path, help="save every paired interval here, as CSV")
    add("--scheduler", help="a Dask cluster's address; it receives the data")
    command.set_defaults(run=experiment)


def pairs(text: str) -> dict[str, str]:
    return dict(pair.rsplit("=", 1) for pair in console.names(text))


def numbers(text: str) -> list[int]:
    return [int(number) for number in console.names(text)]


def experiment(given: argparse.Namespace) -> None:
    from otr_core.columns.writing import to_csv
    from otr_core.experiments.known_effects import SIMULATIONS
    from otr_core.experiments.running import Design, run_experiment
    from otr_core.experiments.text import change_lines

    settings: dict[str, Any] = {name: getattr(given, name) for name in Design.__struct_fields__}
    settings |= {name: SWITCH[settings[name]] for name in ("group_dro", "group_heads")}
    design = Design.build(**settings)
    if not (given.file or given.simulated) or set(given.simulated) - set(SIMULATIONS):
        raise InputError(f"Give a file, or --simulated with any of: {', '.join(SIMULATIONS)}.")
    saving.check_outputs([given.out, given.changes], [given.file], given.overwrite)
    studies = _from_file(given) if given.file else []
    for name in dict.fromkeys(given.simulated):
        studies.append(SIMULATIONS[name].study(design.datasets, design.seed))
    with workers(given.scheduler):
        found = run_experiment(studies, design, console.ProgressLine())
    for path, table in (given.out, found.runs), (given.changes, found.changes):
        if path:
            console.emit(to_csv(table), path, given.overwrite)
    console.say("\n".join(change_lines(found)))


def _from_file(given: argparse.Namespace) -> list["KnownStudy"]:
    from otr_core.basics.spec import Spec
    from otr_core.experiments.known_effects import KnownStudy

    if not (given.group and given.truth):
        raise InputError("With a file, name its --group and its --truth columns.")
    given.files = [console.Source("table", given.file, None)]
    table = console.read(given)["table"].frame
    # No rule is kept, and errors are the same whichever way is better.
    spec = Spec.build(better="higher", **{name: getattr(given, name) for name in QUESTION})
    known = given.truth, given.dataset, given.test
    return [
        KnownStudy(f"{given.file.name} by {group}", table, spec.changed(group=group), *known)
        for group in dict.fromkeys(given.group)
    ]
