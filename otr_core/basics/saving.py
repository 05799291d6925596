"""Writing any of the product's files: whole or not at all, and never over an input."""

import os
import secrets
import shutil
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from otr_core.basics.errors import InputError

ACCESS_LIST = "system.posix_acl_access"


def check_outputs(
    outputs: Iterable[Path | None], inputs: Iterable[Path | None], overwrite: bool
) -> None:
    """Refuse now what could not be written after the work."""
    sources, targets = list(filter(None, inputs)), list(filter(None, outputs))
    for at, path in enumerate(targets):
        if any(_is_same(path, source) for source in sources):
            raise InputError(f"“{path}” is one of this command's input files. Choose another name.")
        if any(_is_same(path, earlier) for earlier in targets[:at]):
            raise InputError(f"Two outputs would both be “{path}”. They need different file names.")
        _refuse_to_replace(path, overwrite)


def write(path: Path, data: bytes, overwrite: bool) -> None:
    """A new file gets its folder's permissions, and a replaced one keeps its own."""
    _refuse_to_replace(path, overwrite)
    try:
        if path.exists() and not path.is_file():  # a device or a pipe must stay one
            path.write_bytes(data)
            return
        target = Path(os.path.realpath(path))  # and so must a link
        draft = target.with_name(f".otr-{secrets.token_hex(8)}")
        mode = 0o600 if target.exists() else 0o666
        try:
            with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as stream:
                if target.exists():
                    _copy_permissions(target, draft)
                stream.write(data)
                stream.flush()
                os.fsync(stream.fileno())
            _refuse_to_replace(path, overwrite)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write “{path}”: {error.strerror}.") from None


def _is_same(one: Path, other: Path) -> bool:
    """Also through a symbolic or a hard link."""
    with suppress(OSError):
        return one.samefile(other)
    return os.path.realpath(one) == os.path.realpath(other)


def _refuse_to_replace(path: Path, overwrite: bool) -> None:
    if path.exists() and not overwrite:
        raise InputError(f"“{path}” already exists. Choose another name, or ask to overwrite it.")
    if not path.parent.is_dir():
        raise InputError(f"Cannot write “{path}”: its folder does not exist.")


def _copy_permissions(old: Path, new: Path) -> None:
    before = old.stat()
    if hasattr(os, "chown"):
        for owner, group in (-1, before.st_gid), (before.st_uid, -1):
            with suppress(OSError):  # only some users may give a file away
                os.chown(new, owner, group)
    if hasattr(os, "removexattr"):
        with suppress(OSError):  # the folder's default list, if it has one
            os.removexattr(new, ACCESS_LIST)
    shutil.copystat(old, new)
    if new.stat().st_gid != before.st_gid:  # another group must not gain the old one's rights
        new.chmod(stat.S_IMODE(before.st_mode) & ~stat.S_IRWXG)
