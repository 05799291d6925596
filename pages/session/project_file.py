"""A project as one JSON file: the user's own files, the settings and the rule. Never code.

The results are not stored. The same table, settings and seed give them again.
"""

from typing import Any

import msgspec
from msgspec import Struct

from otr_core.basics.errors import InputError
from otr_core.basics.spec import Spec
from otr_core.rules.rule import load_rule
from pages.session.project import Project
from pages.session.uploads import CASES, MORE_CASES, Upload

FORMAT, VERSION, SUFFIX = "OTR Advisor project", 1, ".otrproject"
NOTICE = "This file holds the people's records. Guard it as you guard the table itself."
NOT_A_PROJECT = "This is not a project file of OTR Advisor, or it is damaged."


class SavedFile(Struct, frozen=True):
    name: str
    data: bytes
    sheet: str | None = None
    header_row: int | None = None


class Heading(Struct, frozen=True):
    format: str
    version: int


class SavedProject(Heading, frozen=True):
    notice: str
    name: str
    settings: dict[str, Any]
    unanswered: list[str]
    fitted: str | None  # the settings file of the last fit, if that was of this table
    rule: bytes | None  # that fit's
    files: dict[str, SavedFile]  # by the name that the steps use; the main one first


def to_bytes(project: Project) -> bytes:
    """There must be a table."""
    files = {
        name: SavedFile(upload.name, upload.data, upload.sheet, upload.header_row)
        for name, upload in project.sources.items()
    }
    if not files:  # an example
        ((name, table),) = project.bench().files.items()
        files[name] = SavedFile(f"{name}.parquet", table.frame.to_parquet(index=False))
    fitted = rule = None
    if (result := project.result) and result.study.table is project.table:
        fitted, rule = result.study.spec.to_json().decode(), result.rule.to_bytes()
    state = project.table_name, project.settings, project.unanswered
    return msgspec.json.encode(SavedProject(FORMAT, VERSION, NOTICE, *state, fitted, rule, files))


def open_into(project: Project, data: bytes) -> Spec | None:
    """Gives the settings to fit again, if it had results. A refused file changes nothing."""
    saved = _decoded(data)
    uploads = {name: Upload(**msgspec.structs.asdict(file)) for name, file in saved.files.items()}
    for upload in uploads.values():
        upload.read()
        if upload.problem:
            raise InputError(f"The project's file “{upload.name}” cannot be read. {upload.problem}")
    fitted = Spec.from_json(saved.fitted) if saved.fitted else None
    opened = Project(edition=project.edition + 1)
    if saved.rule:
        opened.rule, opened.rule_name = load_rule(saved.rule), saved.name
    first, *others = uploads
    opened.uploads[CASES] = uploads[first]
    opened.upload_sets[MORE_CASES] = {name: uploads[name] for name in others}
    opened.use_uploads()
    opened.table_name = saved.name
    opened.load_settings(saved.settings)
    opened.unanswered = saved.unanswered
    project.become(opened)
    return fitted


def _decoded(data: bytes) -> SavedProject:
    try:
        heading = msgspec.json.decode(data, type=Heading)
        if heading.format == FORMAT and heading.version > VERSION:
            raise InputError("This project is from a newer release of OTR Advisor. Upgrade.")
        saved = msgspec.json.decode(data, type=SavedProject)
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        raise InputError(NOT_A_PROJECT) from None
    if saved.format != FORMAT or not saved.files:
        raise InputError(NOT_A_PROJECT)
    return saved
