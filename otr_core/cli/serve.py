"""`otr` alone: the web app."""

import argparse
import logging
import os
import socket
import sys
from importlib import import_module
from pathlib import Path
from urllib.parse import urlsplit

from otr_core import hosting
from otr_core.basics.errors import InputError
from otr_core.hosting import APP_FOLDER, DESK_ONLY, MODELS, NO_BROWSER

USUAL_PORTS = range(8501, 8601)


def register(parser: argparse.ArgumentParser) -> None:
    app = parser.add_argument_group("the web app")
    app.add_argument(
        "--port", type=int, help=f"the first free one from {USUAL_PORTS[0]} by default"
    )
    app.add_argument("--no-browser", action="store_true", help="do not open a browser")
    app.add_argument("--models", type=Path, metavar="DIR", help="the library of saved rules")
    app.add_argument("--desk-only", action="store_true", help="only advise, from the library")
    app.add_argument("--host", default="127.0.0.1", help="beyond this machine, needs sign-in")
    parser.set_defaults(run=serve)


def serve(given: argparse.Namespace) -> None:
    if given.models:
        if given.models.is_file() or (given.desk_only and not given.models.is_dir()):
            raise InputError(f"“{given.models}” is not a folder of rules.")
        os.environ[MODELS] = str(given.models.resolve())
    if given.desk_only:
        os.environ[DESK_ONLY] = "1"
    if given.no_browser:
        os.environ[NO_BROWSER] = "1"
    # Streamlit looks for its configuration beside the script that was started.
    sys.argv = [str(APP_FOLDER / "app.py")]
    sys.path.insert(0, str(APP_FOLDER))
    app = import_module("app").app
    hosting.require_protection(given.host)
    port = _free_port(given.host, USUAL_PORTS if given.port is None else [given.port])
    public_name = urlsplit(hosting.address(given.host, port)).hostname
    hosts = ["localhost", hosting.bracketed(given.host), public_name]
    # Its warning that these take a restart is mistaken: nothing has started yet.
    logging.getLogger("streamlit.config").addFilter(
        lambda line: "[server]" not in line.getMessage()
    )
    app.run(
        config={"server.address": given.host, "server.port": port, "server.allowedHosts": hosts}
    )


def _free_port(host: str, ports: range | list[int]) -> int:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for port in ports:
        try:
            with socket.create_server((host, port), family=family) as trial:
                return trial.getsockname()[1]
        except (OSError, OverflowError) as error:
            cause = error
    raise InputError(f"Cannot listen on {host}, port {port} ({cause}). Choose another --port.")
