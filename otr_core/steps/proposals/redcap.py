"""REDCap's exports, raw or labelled, and its data dictionary."""

import re
from collections.abc import Iterator, Mapping
from html import unescape

import numpy as np
import pandas as pd

from otr_core.basics.settings import Condition, Label
from otr_core.basics.steps import Rename, Replace, Step, Summarize, Summary
from otr_core.columns import Table, as_labels
from otr_core.steps.applied import MOST_NEW_COLUMNS
from otr_core.steps.cells import codes
from otr_core.steps.keys import key_codes
from otr_core.steps.proposals.shapes import Proposal, is_unique

# Each as the download names it, and as the API or the labelled export does.
FIELD = ("Variable / Field Name", "field_name")
TYPE = ("Field Type", "field_type")
LABEL = ("Field Label", "field_label")
CHOICES = ("Choices, Calculations, OR Slider Labels", "select_choices_or_calculations")
EVENT = ("redcap_event_name", "Event Name")
REPEAT = ("redcap_repeat_instance", "Repeat Instance")
BOOKKEEPING = re.compile(r"redcap_.*|.*_complete|Complete\?.*|Event Name|Repeat Inst\w+")
CHECKBOX = re.compile(r"(?P<field>.+?):? \(choice=(?P<choice>.+)\)")
ARM = re.compile(r"_arm_\d+$| \(Arm \d+: .*\)$")
LONGEST_NAME = 60


def is_dictionary(table: Table) -> bool:
    return all(_named(table, names) for names in (FIELD, TYPE, LABEL, CHOICES))


def propose(tables: Mapping[str, Table]) -> Iterator[Proposal]:
    dictionaries = [table for table in tables.values() if is_dictionary(table)]
    for name, table in tables.items():
        if is_dictionary(table):
            continue
        for dictionary in dictionaries:
            yield from _labelling(name, table, dictionary)
        boxes = {own: CHECKBOX.fullmatch(own) for own in map(str, table.frame)}
        names = {own: f"{box['field']}: {box['choice']}" for own, box in boxes.items() if box}
        if names:
            yield Proposal(
                "REDCap: shorten the checkboxes' names", (Rename(table=name, names=names),)
            )
        event, record = _named(table, EVENT), str(table.frame.columns[0])
        if (event or _named(table, REPEAT)) and not is_unique(table, [record]):
            step = Summarize(table=name, on=record, values=tuple(_summaries(table, record, event)))
            yield Proposal("REDCap: make one row per record", (step,))


def _named(table: Table, names: tuple[str, ...]) -> str | None:
    own = {str(name).casefold(): str(name) for name in table.frame.columns}
    return next((own[name.casefold()] for name in names if name.casefold() in own), None)


def dictionary_labels(dictionary: Table) -> tuple[dict[str, str], dict[str, dict[str, str]]]:
    """By a raw export's columns: their labels, and those of their codes."""
    columns = [_named(dictionary, names) for names in (FIELD, TYPE, LABEL, CHOICES)]
    names, values = {}, {}
    for field, kind, label, written in (
        dictionary.frame[columns].astype("str").fillna("").to_numpy()
    ):
        pairs = (choice.split(",", 1) for choice in written.split("|") if "," in choice)
        choices = {code.strip(): _plain(text) for code, text in pairs}
        if kind == "checkbox":
            for code, text in choices.items():
                names[f"{field}___{re.sub(r'[^a-z0-9]', '_', code.lower())}"] = f"{field}: {text}"
        elif kind in ("radio", "dropdown"):
            values[field] = choices
        if kind != "checkbox" and 0 < len(text := _plain(label).rstrip(":")) <= LONGEST_NAME:
            names[field] = text
    return names, values


def _labelling(name: str, table: Table, dictionary: Table) -> Iterator[Proposal]:
    names, coded = dictionary_labels(dictionary)
    values: dict[str, dict[str, Label | None]] = {
        field: dict(choices)
        for field, choices in coded.items()
        if field in table.frame.columns
        and as_labels(table.column(field)).categories.isin(list(choices)).any()
    }
    taken = [*names.values(), *table.frame.columns]
    names = {
        old: new
        for old, new in names.items()
        if old in table.frame.columns and taken.count(new) == 1
    }
    steps: tuple[Step, ...] = (
        *([Replace(table=name, values=values)] if values else []),
        *([Rename(table=name, names=names)] if names else []),
    )
    if steps:
        yield Proposal("REDCap: use the data dictionary's labels", steps)


def _plain(label: str) -> str:
    return " ".join(unescape(re.sub(r"</?[a-zA-Z][^>]*>", " ", label)).split())


def _summaries(table: Table, record: str, event: str | None) -> Iterator[Summary]:
    """A field that differs between a record's rows gets a column for each event."""
    person = key_codes([[table.column(record)]])[0]
    events: dict[str, list[str]] = {}
    labels = as_labels(table.column(event)) if event else pd.Categorical([])
    for label in labels.categories:  # each arm names its events anew
        events.setdefault(ARM.sub("", label), []).append(label)
    if any(len(spellings) > 1 for spellings in events.values()):
        yield Summary("first", event, "first event")
    count = 0
    for name in map(str, table.frame):
        if BOOKKEEPING.fullmatch(name) or not _varies(person, values := codes(table.column(name))):
            continue
        if event is None:
            yield from (Summary("first", name), Summary("last", name))
        for stem, spellings in events.items():
            rows = np.asarray(labels.isin(spellings))
            if (values[rows] >= 0).any() and (count := count + 1) <= MOST_NEW_COLUMNS:
                where = (Condition(event or "", "in", tuple(spellings)),)
                repeats = _varies(person[rows], values[rows])
                yield Summary("last" if repeats else "only", name, f"{name} ({stem})", where)


def _varies(person: np.ndarray, values: np.ndarray) -> bool:
    pairs = pd.DataFrame({"person": person, "value": values})[values >= 0].drop_duplicates()
    return not pairs.person.is_unique
