"""A project as one JSON file: the user's own files, the settings, the rule and its results.

Never code.
"""

from typing import Any

import msgspec
from msgspec import Struct

from otr_core.analysis import stored
from otr_core.basics.errors import InputError
from otr_core.basics.spec import Spec
from otr_core.rules.rule import load_rule
from pages.session.project import Project
from pages.session.uploads import CASES, MORE_CASES, Upload

FORMAT, VERSION, SUFFIX = "OTR Advisor project", 2, ".otrproject"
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
    results: bytes | None = None  # that fit's; version 1 has none, and is fitted again


def to_bytes(project: Project) -> bytes:
    """There must be a table."""
    files = {
        name: SavedFile(upload.name, upload.data, upload.sheet, upload.header_row)
        for name, upload in project.sources.items()
    }
    if not files:  # an example
        ((name, table),) = project.bench().files.items()
        files[name] = SavedFile(f"{name}.parquet", table.frame.to_parquet(index=False))
    fitted = rule = results = None
    if (result := project.result) and result.study.table is project.table:
        fitted, rule = result.study.spec.to_json().decode(), result.rule.to_bytes()
        results = stored.encode(result)
    state = project.table_name, project.settings, project.unanswered
    saved = SavedProject(FORMAT, VERSION, NOTICE, *state, fitted, rule, files, results)
    return msgspec.json.encode(saved)


def open_into(project: Project, data: bytes) -> Spec | None:
    """Gives the settings of its results, if it has any. A refused file changes nothing."""
    saved, results = _decoded(data)
    uploads = {name: Upload(**msgspec.structs.asdict(file)) for name, file in saved.files.items()}
    for upload in uploads.values():
        upload.read()
        if upload.problem:
            raise InputError(f"The project's file “{upload.name}” cannot be read. {upload.problem}")
    fitted = Spec.from_json(saved.fitted) if saved.fitted else None
    opened = Project(edition=project.edition + 1, saved_results=results)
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


def _decoded(data: bytes) -> tuple[SavedProject, stored.StoredFit | None]:
    try:
        heading = msgspec.json.decode(data, type=Heading)
        if heading.format == FORMAT and heading.version > VERSION:
            raise InputError("This project is from a newer release of OTR Advisor. Upgrade.")
        saved = msgspec.json.decode(data, type=SavedProject)
        results = stored.decode(saved.results) if saved.results else None
    except InputError:
        raise
    except (msgspec.DecodeError, ValueError, RecursionError):
        raise InputError(NOT_A_PROJECT) from None
    if saved.format != FORMAT or not saved.files:
        raise InputError(NOT_A_PROJECT)
    return saved, results
