"""Names decide nothing, everything is accounted for, and nobody reaches a shared file."""

import io
import re
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import otr_core
from tests.cases import awkward_studies as awkward
from tests.studies import fit, trial

SUGGESTIVE = ["id", "patient_id", "index", "MRN", "region", "site_code", "status", "total", "x1"]
WORDS = ["control", "drug", "Unbekannt", "north", "Zeta", "placebo", "é", "B 2"]
SEEDED = settings(derandomize=True, max_examples=8, deadline=None)


def messy(seed):
    """Blanks in several spellings, second spellings, bounds, rare levels and rows to leave out."""
    rng, table = np.random.default_rng(seed), trial(300, seed)
    table["income"] = rng.integers(10_000, 90_000, 300)
    table["ward"] = rng.choice(
        ["east", "west", "East ", "N/A", "annex"], 300, p=[0.4, 0.4, 0.1, 0.08, 0.02]
    )
    table["egfr"] = rng.choice(["30", "45", "61", "75", ">90", "?", "-"], 300)
    table["arm"] = table.arm.mask(rng.random(300) < 0.03).mask(table.index == seed % 300, "typo")
    return table.assign(y=table.y.mask(rng.random(300) < 0.05))


COVARIATES = ["age", "score", "income", "ward", "egfr"]


@SEEDED
@given(st.integers(0, 1000), st.permutations(SUGGESTIVE), st.permutations(WORDS))
def test_renaming_columns_and_labels_changes_no_estimate(seed, names, words):
    table = messy(seed)
    columns = dict(zip(table, names, strict=False))
    labels = dict(zip(["a", "b", "east", "west"], words, strict=False))
    renamed = table.replace(labels | {"East ": labels["east"]}).rename(columns=columns)
    roles = {"treatment": columns["arm"], "outcome": columns["y"]}
    plain = {"method": "q" if seed % 3 else "auto", "folds": 2}
    before = fit(table, covariates=COVARIATES, **plain)
    after = fit(renamed, covariates=[columns[name] for name in COVARIATES], **roles, **plain)
    for arm, mean in before.summary()["arms"].items():
        assert after.summary()["arms"][labels[arm]] == pytest.approx(mean, rel=1e-6)
    assert after.summary()["rule"] == pytest.approx(before.summary()["rule"], rel=1e-6)
    expected = before.rule.expected(table).rename(columns=labels)
    pd.testing.assert_frame_equal(after.rule.expected(renamed), expected, check_like=True)


@SEEDED
@given(st.integers(0, 1000))
def test_every_row_and_cell_is_used_as_read_or_listed(seed):
    table = messy(seed)
    review = otr_core.review(
        table, treatment="arm", outcome="y", better="higher", covariates=COVARIATES
    )
    study, stage = review.study, review.study.stages[0]
    assert sorted([*study.units.row + 1, *review.rows.row]) == list(range(1, 301))
    assert (review.rows.reason != "").all()
    used = table.iloc[study.units.row]
    held = {"arm": np.array(stage.arms)[stage.arm], "y": study.outcome.values}
    for column, values in zip(stage.encoder.inputs, stage.x.T, strict=True):
        held[column.name] = list(map(column.show, values)) if column.is_category else values
    assert held.keys() == {"arm", "y", *COVARIATES}
    for name, values in held.items():
        changed = [
            str(cell).strip()
            for cell, value in zip(used[name], values, strict=True)
            if not (pd.isna(cell) and pd.isna(value))
            and value not in (str(cell).strip(), pd.to_numeric(cell, errors="coerce"))
        ]
        listed = review.cells[review.cells.column == name].groupby("written").rows.sum()
        assert listed.to_dict() == pd.Series(changed).value_counts().to_dict()
    by_column = review.values.groupby("column")[["on a", "on b"]].sum()
    assert (by_column == review.arms.people.to_numpy()).all(axis=None)


def shared_files(result):
    short = result.rule.short_tree()
    files = [result.rule.to_bytes(), result.single_arm_rule().to_bytes()]
    files += [short.export(form) for form in ("html", "sql", "python")]
    report = otr_core.report_html(result).split("<script>")[0]
    if result.rule.method == "q":  # drawing is slow, and every method's goes the same way
        word = zipfile.ZipFile(io.BytesIO(otr_core.report_docx(result)))
        parts = (word.read(name) for name in word.namelist() if name.endswith(".xml"))
        report += re.sub("<[^>]*>", " ", b" ".join(parts).decode())
    return b"\n".join(files).decode() + report


@pytest.mark.parametrize("method", ["auto", "q", "tree"])
def test_a_unique_value_in_any_role_reaches_no_shared_file(method):
    table, asked = awkward.individuals_in_shared_files()
    number = np.arange(len(table))
    for role in ("ward", "team", "region", "allergy", "stream"):
        table[role] = np.array(["north", "south", "west"])[(number // (len(role) + 1) + number) % 3]
        table.loc[20 + len(role), role] = f"Zq-{role}"
    table["class"] = [f"Zq-class-{n // 4}" for n in number]
    table["weight"], table["dose"] = 1.0, 0.0
    table.loc[40:44, "arm"] = "Zq-arm", "drug", "control", "drug", "control"
    table.loc[41, ["weight", "dose"]] = 1.7531, 642.9753
    table.loc[42, ["y", "bmi"]] = 7531.25, 48.1357
    table.loc[43, "ward"] = "Zq-misspelled"
    asked["covariates"] += ["ward", "dose"]
    asked["where"] += [
        {"column": "stream", "test": "in", "value": ["north", "south", "west", "Zq-stream"]},
        {"column": "bmi", "test": "<=", "value": 48.1357},
    ]
    asked |= {
        "id": "name",
        "cluster": "class",
        "weight": "weight",
        "group": "team",
        "subgroups": ["region"],
        "recode": {"y": {7531.25: None}, "ward": {"Zq-misspelled": "north"}},
        "forbid": [{"arm": "drug", "when": [{"column": "allergy", "test": "in", "value": "west"}]}],
    }
    shared = shared_files(otr_core.fit(table, **asked, method=method, repeats="different_people"))
    for secret in (
        "Zq-",
        "Person 7",
        "private remark",
        "8123",
        "8,123",
        "642.97",
        "7531",
        "48.135",
    ):
        assert not re.search(rf"(?<![\d.]){re.escape(secret)}", shared), secret


def test_eligibility_cannot_name_people():
    table = trial().assign(name=[f"Person {number}" for number in range(300)])
    ban = {"arm": "b", "when": [{"column": "name", "test": "in", "value": ["Person 7"]}]}
    with pytest.raises(otr_core.InputError, match="names or IDs"):
        fit(table, forbid=[ban])
