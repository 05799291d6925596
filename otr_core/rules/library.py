"""A folder of saved rules."""

import re
from pathlib import Path

from otr_core.basics import saving
from otr_core.basics.errors import InputError
from otr_core.rules import file
from otr_core.rules.rule import Rule

SUFFIX = ".otr"
EXAMPLE = "example-"  # git ignores every rule in models/ but those with this prefix
EARLIER = "earlier versions"  # a folder inside the library
NAME = re.compile(r"\w[\w ()+,.-]{0,99}")
WINDOWS_DEVICES = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\..*)?")


def saved_rules(folder: Path) -> dict[str, Path]:
    """The rule files by name. A folder that does not exist yet has none."""
    paths = sorted(folder.glob(f"*{SUFFIX}"), key=lambda path: path.stem.casefold())
    return {path.stem: path for path in paths if path.is_file()}


def file_stem(text: str) -> str:
    """Any text as a name that the library accepts."""
    return " ".join(re.findall(r"\w[\w-]*", text.removeprefix(EXAMPLE)))[:60] or "rule"


def add_rule(folder: Path, name: str, rule: Rule, overwrite: bool = False) -> Path:
    name = name.strip().removesuffix(SUFFIX)
    if not NAME.fullmatch(name) or WINDOWS_DEVICES.fullmatch(name):
        raise InputError(
            f"“{name}” cannot name a file. Use up to 100 letters, digits, spaces and hyphens."
        )
    if name.casefold().startswith(EXAMPLE):
        raise InputError(f"Names that start with “{EXAMPLE}” are kept for the public examples.")
    if overwrite:
        _keep_earlier(folder, name)
    return _save(folder, name, rule, overwrite)


def earlier_versions(folder: Path, name: str) -> list[Path]:
    """The files that a rule of this name replaced, the oldest first."""
    numbered = re.compile(rf"{re.escape(name)} \(version (\d+)\)")
    found = (
        (numbered.fullmatch(stem), path) for stem, path in saved_rules(folder / EARLIER).items()
    )
    return [path for _, path in sorted((int(match[1]), path) for match, path in found if match)]


def _keep_earlier(folder: Path, name: str) -> None:
    if not (path := folder / f"{name}{SUFFIX}").is_file():
        return
    versions = earlier_versions(folder, name)
    number = 1 + int(re.findall(r"\d+", versions[-1].stem)[-1]) if versions else 1
    _make(folder / EARLIER)
    saving.write(folder / EARLIER / f"{name} (version {number}){SUFFIX}", file.read(path), False)


def add_example(folder: Path, name: str, rule: Rule) -> Path:
    return _save(folder, EXAMPLE + name.replace("_", "-"), rule, overwrite=True)


def _make(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder “{folder}”: {error.strerror}.") from None


def _save(folder: Path, name: str, rule: Rule, overwrite: bool) -> Path:
    _make(folder)
    rule.save(path := folder / f"{name}{SUFFIX}", overwrite)
    return path
