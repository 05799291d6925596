"""The rule file: one JSON object with a format version and a checksum. See docs/reference.md."""

import hashlib
import math
from pathlib import Path
from typing import Any, TypeVar, get_args

import msgspec
import numpy as np

from otr_core.basics.errors import InputError

FORMAT = "otr-rule"
VERSION = 2
MAX_BYTES = 64 * 2**20
MAX_OBJECTS = 100_000  # each costs a step in Python, however few bytes it takes

Content = TypeVar("Content")


class Envelope(msgspec.Struct):
    format: str
    version: int
    sha256: str = ""
    rule: msgspec.Raw = msgspec.Raw(b"null")


def encode(rule: object, version: int) -> bytes:
    body = msgspec.json.encode(rule, enc_hook=_from_numpy)
    return msgspec.json.encode(Envelope(FORMAT, version, _digest(body), msgspec.Raw(body))) + b"\n"


def decode(data: bytes, kind: type[Content], name: str) -> Content:
    if len(data) > MAX_BYTES:
        raise InputError(f"{name} is larger than a rule file can be ({MAX_BYTES // 2**20} MB).")
    if data.count(b"{") > MAX_OBJECTS:
        raise InputError(f"{name} has more parts than a rule file can have ({MAX_OBJECTS:,}).")
    if FORMAT.encode() not in data[:200]:
        raise InputError(f"{name} is not an OTR Advisor rule file.")
    try:
        envelope = msgspec.json.decode(data, type=Envelope)
        if envelope.version <= VERSION:
            if envelope.format != FORMAT or envelope.version < 1:
                raise ValueError("its format is unknown")
            if _digest(bytes(envelope.rule)) != envelope.sha256:
                raise ValueError("its content does not match its checksum")
            return msgspec.json.decode(envelope.rule, type=kind, dec_hook=_to_numpy)
    except (msgspec.DecodeError, ValueError, OverflowError, RecursionError) as error:
        raise damaged(name, error) from None
    raise InputError(
        f"{name} is from a newer release (format version {envelope.version}; this release reads "
        f"up to {VERSION}). Upgrade OTR Advisor to open it."
    )


def damaged(name: str, cause: Exception) -> InputError:
    return InputError(f"{name} is damaged. Get a fresh copy of it.", f"The fault: {cause}.")


def read(path: Path) -> bytes:
    try:
        with path.open("rb") as stream:
            return stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot open “{path}”: {error.strerror}.") from None


def _digest(body: bytes) -> str:
    return hashlib.sha256(body).hexdigest()


def _from_numpy(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return {"shape": value.shape, "values": value.ravel().tolist()}
    return value.item()


def _to_numpy(kind: Any, stored: Any) -> np.ndarray:
    dtype = np.dtype(get_args(get_args(kind)[1])[0])
    element = {"f": float, "i": int, "b": bool}[dtype.kind]
    shape = msgspec.convert(dict(stored).get("shape"), list[int])
    values = msgspec.convert(stored.get("values"), list[element])  # type: ignore[valid-type]
    if not 0 < len(shape) < 4 or min(shape) < 0 or math.prod(shape) != len(values):
        raise ValueError("an array does not have its stated shape")
    if max(shape) > MAX_BYTES:  # an empty array could claim any length
        raise ValueError("an array is too large")
    return np.array(values, dtype).reshape(shape)
