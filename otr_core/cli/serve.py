"""`otr` alone: the web app."""

import argparse
import ipaddress
import logging
import os
import socket
import sys
import threading
import time
import webbrowser
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from otr_core.basics.errors import InputError

# The environment variables through which the pages learn how they were started.
MODELS = "OTR_MODELS"
DESK_ONLY = "OTR_DESK_ONLY"

PACKAGE = Path(__file__).resolve().parents[1]
IN_CHECKOUT = (PACKAGE.parent / "pages/shared/state.py").is_file()
# An editable install holds a stale copy of the app, so a checkout's own comes first.
APP_FOLDER = PACKAGE.parent if IN_CHECKOUT else PACKAGE / "web"
USUAL_PORTS = range(8501, 8601)
PROVIDER_KEYS = (
    "redirect_uri",
    "cookie_secret",
    "client_id",
    "client_secret",
    "server_metadata_url",
)


class SignIn(NamedTuple):
    address: str  # at which users reach the server
    allowed_users: frozenset[str]

    def admits(self, claims: Mapping[str, Any]) -> bool:
        unverified = str(claims.get("email_verified")).lower() == "false"
        return not unverified and str(claims.get("email", "")).lower() in self.allowed_users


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


def default_library() -> Path:
    return APP_FOLDER / "models" if IN_CHECKOUT else Path.home() / "OTR Advisor rules"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def sign_in() -> SignIn | None:
    """From Streamlit's secrets.toml. Half a set-up is refused, lest it pass for a whole one."""
    import streamlit as st

    if not st.secrets.load_if_toml_exists():
        if any(Path(path).is_file() for path in st.get_option("secrets.files")):
            raise InputError("Streamlit's secrets.toml cannot be read: it is not valid TOML.")
        return None
    if not {"auth", "access"} & set(st.secrets):
        return None
    provider, users = st.secrets.get("auth", {}), st.secrets.get("access", {}).get("allowed_users")
    lacking = [f"[auth] {key}" for key in PROVIDER_KEYS if not provider.get(key)]
    if not users or not isinstance(users, list) or not all(users):
        lacking.append("[access] allowed_users, a list of e-mail addresses")
    if lacking:
        raise InputError(f"Sign-in is not fully set up. secrets.toml lacks: {'; '.join(lacking)}.")
    address = provider["redirect_uri"].removesuffix("/oauth2callback")
    return SignIn(address, frozenset(str(user).lower() for user in users))


def serve(given: argparse.Namespace) -> None:
    if given.models:
        if given.models.is_file() or (given.desk_only and not given.models.is_dir()):
            raise InputError(f"“{given.models}” is not a folder of rules.")
        os.environ[MODELS] = str(given.models.resolve())
    if given.desk_only:
        os.environ[DESK_ONLY] = "1"
    # Streamlit looks for its configuration beside the script that was started.
    sys.argv = [str(APP_FOLDER / "app.py")]
    sys.path.insert(0, str(APP_FOLDER))
    app, access = import_module("app").app, sign_in()
    if access is None and not is_loopback(given.host):
        raise InputError(
            f"Listening on {given.host} would show private data to other machines. Set up sign-in "
            "and a list of allowed users first; docs/deployment.md says how."
        )
    port = _free_port(given.host, USUAL_PORTS if given.port is None else [given.port])
    host = f"[{given.host}]" if ":" in given.host else given.host
    address = access.address if access else f"http://{host}:{port}"
    opens = not given.no_browser and is_loopback(given.host)
    threading.Thread(target=_announce, args=[address, opens], daemon=True).start()
    hosts = ["localhost", host, urlsplit(address).hostname]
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


def _announce(address: str, open_browser: bool) -> None:
    from streamlit import runtime

    while not runtime.exists():
        time.sleep(0.02)
    print(f"OTR Advisor is at {address}  (Ctrl+C stops it)", flush=True)
    if open_browser:
        webbrowser.open(address)
