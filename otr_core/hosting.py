"""Where the app is and how it is set up. The launcher and the pages both read it here."""

import ipaddress
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from otr_core.basics.errors import InputError

# The environment variables through which the pages learn how they were started.
MODELS = "OTR_MODELS"
DESK_ONLY = "OTR_DESK_ONLY"
NO_BROWSER = "OTR_NO_BROWSER"

PACKAGE = Path(__file__).resolve().parent
IN_CHECKOUT = (PACKAGE.parent / "pages/server/guard.py").is_file()
# An editable install holds a stale copy of the app, so a checkout's own comes first.
APP_FOLDER = PACKAGE.parent if IN_CHECKOUT else PACKAGE / "web"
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


def library() -> Path:
    """The folder of saved rules. It may not exist yet."""
    usual = APP_FOLDER / "models" if IN_CHECKOUT else Path.home() / "OTR Advisor rules"
    return Path(os.environ.get(MODELS) or usual)


def desk_only() -> bool:
    """Whether this server only advises: no training uploads, and no changes to the library."""
    return bool(os.environ.get(DESK_ONLY))


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def bracketed(host: str) -> str:
    """As a URL spells it."""
    return f"[{host}]" if ":" in host else host


def address(host: str, port: int) -> str:
    """Where users reach a server that listens on this host and port."""
    return access.address if (access := sign_in()) else f"http://{bracketed(host)}:{port}"


def require_protection(host: str) -> None:
    if sign_in() is None and not is_loopback(host):
        raise InputError(
            f"Listening on {host} would show private data to other machines. Set up sign-in "
            "and a list of allowed users first; docs/deployment.md says how."
        )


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
