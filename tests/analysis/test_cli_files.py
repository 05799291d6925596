"""The commands read the table that the user means, and harm no file."""

import csv
import io
import json
import os
import stat
import subprocess
import sys
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from otr_core.basics.saving import write
from otr_core.cli import console, main
from otr_core.columns.names import rejoined
from tests.studies import QUESTION, fit, trial

FLAGS = ["--treatment", "arm", "--outcome", "y", "--better", "higher", "--method", "q"]
TYPED = [
    ["age", "score", "code", "phone", "plate", "id", "note", "choices"],
    ["50", "0.50", "250.10", "+15551234567", "1E5", "007", "N/A", "1,3"],
    ["", "-1", "3", "+1 555 123 4567", "2E1", "8", "=1+1", "3"],
    ["61", "lost", "-$4.00", "", "3", "9", " padded ", "1"],
]
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions and links")


@pytest.fixture(scope="module")
def rule():
    return fit(trial()).rule


@pytest.fixture(autouse=True)
def folder(rule, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rule.save("rule.otr")
    trial().to_csv("cases.csv", index=False)
    pd.DataFrame(TYPED).to_csv("people.csv", index=False, header=False)
    Path("spec.json").write_text(json.dumps(QUESTION))


@pytest.mark.parametrize("command", [["recommend"], ["allocate", "--seats", "b=1"]])
def test_the_users_columns_come_back_as_typed(command, capsys):
    assert main([*command, "rule.otr", "people.csv"]) == 0
    out, remarks = capsys.readouterr()
    own = [row[-len(TYPED[0]) :] for row in csv.reader(io.StringIO(out))]
    assert own == [[cell.replace("=1", "'=1") for cell in row] for row in TYPED]
    assert "No advice for row 4" in remarks


def test_a_workbook_holds_them_as_typed_and_plain_numbers_as_numbers():
    assert main(["recommend", "rule.otr", "people.csv", "--out", "advice.xlsx"]) == 0
    _, first, *_ = openpyxl.load_workbook("advice.xlsx").active.values
    assert list(first[-len(TYPED[0]) :]) == [50, *TYPED[1][1:]]


@posix
@pytest.mark.parametrize("link", [None, Path.symlink_to, Path.hardlink_to])
@pytest.mark.parametrize(
    ("command", "source"),
    [
        ("recommend rule.otr people.csv --out", "people.csv"),
        ("allocate rule.otr people.csv --seats b=1 --out", "rule.otr"),
        ("export rule.otr --format sql --out", "rule.otr"),
        ("fit cases.csv --spec spec.json --out", "spec.json"),
        ("fit cases.csv --spec spec.json --report", "cases.csv"),
        ("experiment cases.csv --changes", "cases.csv"),
    ],
)
def test_an_input_is_never_overwritten(command, source, link, capsys):
    before, out = Path(source).read_bytes(), Path("other" if link else source).absolute()
    if link:
        link(out, source)
    assert main([*command.split(), str(out), "--overwrite"]) == 2
    assert "input files" in capsys.readouterr().err
    assert Path(source).read_bytes() == before


def test_two_outputs_cannot_share_a_file(capsys, tmp_path):
    outputs = ["--out", "x", "--report", str(tmp_path / "x")]
    assert main(["fit", "cases.csv", "--spec", "spec.json", *outputs]) == 2
    assert "different file names" in capsys.readouterr().err


@posix
def test_a_new_file_follows_the_umask_and_a_replaced_one_keeps_its_permissions(tmp_path):
    path, link = tmp_path / "advice.csv", tmp_path / "latest.csv"
    umask = os.umask(0o027)
    try:
        write(path, b"first", overwrite=False)
    finally:
        os.umask(umask)
    assert stat.S_IMODE(path.stat().st_mode) == 0o640
    path.chmod(0o604)
    os.utime(path, (0, 0))
    link.symlink_to(path)
    write(link, b"second", overwrite=True)
    assert (path.read_bytes(), stat.S_IMODE(path.stat().st_mode)) == (b"second", 0o604)
    assert link.is_symlink()
    assert path.stat().st_mtime > 0
    assert not list(tmp_path.glob(".*"))


def test_output_that_is_taken_in_parts_arrives_whole(monkeypatch):
    class Trickle(io.BytesIO):
        def write(self, data):
            return super().write(data[:3])

    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(Trickle()))
    console.emit(b"all of the advice")
    assert sys.stdout.buffer.getvalue() == b"all of the advice"


@posix
@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_output_that_is_cut_short_is_an_error(unbuffered):
    script = (
        "import resource, sys; from otr_core.cli import main; "
        "resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200)); "
        "sys.exit(main(['recommend', 'rule.otr', 'people.csv']))"
    )
    settings = {"PYTHONUNBUFFERED": unbuffered, "PYTHONPATH": str(Path(__file__).parents[2])}
    with Path("advice.csv").open("wb") as out:
        done = subprocess.run(
            [sys.executable, "-B", "-c", script],
            stdout=out,
            stderr=subprocess.PIPE,
            env=os.environ | settings,
        )
    assert done.returncode == 2
    assert done.stderr.startswith(b"otr: The output is cut short")


def test_the_header_row_and_a_name_with_a_comma_can_be_given(capsys):
    cases = trial().rename(columns={"age": "Age, in years"}).to_csv(index=False)
    Path("odd.csv").write_text("a,b,c,d,e,f,g,h\n\n" + cases)
    layout = ["odd.csv", "--header-row", "3"]
    flags = [*FLAGS, "--covariates", "Age, in years,score", "--out", "odd.otr"]
    assert main(["fit", *layout, *flags]) == 0
    assert main(["check", "odd.otr", *layout]) == 0
    assert main(["recommend", "odd.otr", *layout, "--out", "advice.csv"]) == 0
    assert len(pd.read_csv("advice.csv")["Age, in years"]) == len(trial())


def test_names_that_exist_alone_stay_apart():
    columns = pd.Index(["a", "b", "a,b", "a, c, d"])
    assert rejoined(["a", "b", "a", "c", "d", "x"], columns) == ["a", "b", "a, c, d", "x"]
