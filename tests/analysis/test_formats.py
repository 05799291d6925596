"""A fit from each file format. `.ci/lowest` runs this on the oldest libraries that we allow."""

import pyreadstat
import pytest

import otr_core
from otr_core.cli import main
from tests.studies import trial

QUESTION = "--treatment arm --outcome y --better higher --covariates age,score,town"
TOWNS = ["Málaga", "Logroño", "Córdoba"]
WRITERS = {
    "csv": lambda table, path: table.to_csv(path, index=False),
    "csv.gz": lambda table, path: table.to_csv(path, index=False),
    "windows.csv": lambda table, path: table.to_csv(
        path, index=False, sep=";", decimal=",", encoding="cp1252"
    ),
    "txt": lambda table, path: table.to_csv(path, index=False, sep="\t", encoding="utf-16"),
    "xlsx": lambda table, path: table.to_excel(path, index=False, engine="xlsxwriter"),
    "parquet": lambda table, path: table.to_parquet(path),
    "sav": pyreadstat.write_sav,
    "dta": pyreadstat.write_dta,
    "xpt": pyreadstat.write_xport,
}


@pytest.fixture(scope="module")
def table():
    return trial().round(2).assign(town=TOWNS * 100)


@pytest.fixture(scope="module")
def expected(table):
    question = {"treatment": "arm", "outcome": "y", "covariates": ["age", "score", "town"]}
    return otr_core.fit(table, better="higher", **question).rule.expected(table)


@pytest.mark.parametrize("suffix", WRITERS)
def test_each_format_gives_the_rule_of_the_table_itself(suffix, table, expected, tmp_path):
    cases, saved = tmp_path / f"cases.{suffix}", tmp_path / "rule.otr"
    WRITERS[suffix](table, cases)
    assert main(["fit", str(cases), *QUESTION.split(), "--out", str(saved)]) == 0
    rule = otr_core.load_rule(saved)
    assert sorted(rule.stage().encoder.inputs[-1].levels) == sorted(TOWNS)
    assert rule.expected(table).to_numpy() == pytest.approx(expected.to_numpy())
