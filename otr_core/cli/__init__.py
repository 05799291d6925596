"""The `otr` command. Each subcommand imports what it needs only when it runs."""

import argparse
import sys
from collections.abc import Sequence

from otr_core import __version__
from otr_core.basics.errors import InputError
from otr_core.cli import advise, check, examples, experiment, export, fit, prepare, serve

BAD_INPUT = 2
INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="otr", description="Learn who should get which treatment. Alone, it opens the app."
    )
    parser.add_argument("--version", action="version", version=__version__)
    serve.register(parser)
    commands = parser.add_subparsers(title="commands")
    prepare.register(commands)
    fit.register(commands)
    advise.register(commands)
    export.register(commands)
    check.register(commands)
    examples.register(commands)
    experiment.register(commands)
    given = parser.parse_args(arguments)
    try:
        given.run(given)
    except InputError as error:
        print(f"otr: {error}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
    return 0
