"""The Word report, its figures, and what the shared sections withhold."""

import io
import zipfile
from html import unescape

import docx
import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

import otr_core
from otr_core.report import benefit, sections
from otr_core.report.blocks import Grid
from otr_core.report.contents import contents
from otr_core.report.desk import advice_sheet, sheet_html
from otr_core.report.figures import effects, still
from otr_core.report.figures.marks import Row, interval_plot
from otr_core.report.figures.theme import Exhibit
from otr_core.report.sizes import needed_to_treat
from tests.studies import fit, trial

ODD_ARM = "_$\\frac{b$ <i>\x01"


@pytest.fixture(scope="module")
def study():
    """The second arm halves the risk above 50 and raises it below, and causes bleeds."""
    table, rng = trial(1200, arms=("A", ODD_ARM)), np.random.default_rng(1)
    treated = table.arm != "A"
    risk = np.where(table.score > 0, 0.5, 0.3) * np.where(
        treated, np.where(table.age > 50, 0.4, 1.4), 1
    )
    table["y"] = (rng.random(1200) < risk).astype(int)
    table["bleed"] = (rng.random(1200) < 0.05 + 0.2 * treated).astype(int)
    also = [{"outcome": "bleed", "better": "lower"}]
    return table, fit(table, better="lower", reference="A", also=also, subgroups=["age"])


def test_the_word_file_holds_the_tables_and_figures_of_the_web_page(study):
    table, result = study
    document = docx.Document(io.BytesIO(otr_core.report_docx(result, "trial.csv")))
    page = unescape(otr_core.report_html(result, "trial.csv").split("<script>")[0])
    assert len(document.inline_shapes) == page.count("<figure>") > 8
    assert len(document.tables) == page.count("<table")
    first = [[cell.text for cell in row.cells] for row in document.tables[0].rows]
    untreated = table.y[table.arm == "A"]
    assert first[1][:2] == ["A", f"{untreated.sum()} of {len(untreated)}"]
    assert first[2][4].startswith(
        f"{next(iter(result.summary()['ratios'].values()))['estimate']:.2f}"
    )
    titles = {each.text for each in document.paragraphs if each.style.name == "Heading 1"}
    pointed = {
        name for row in document.tables[-1].rows[1:] for name in row.cells[2].text.split("; ")
    }
    assert sections.BY_THRESHOLD in pointed and pointed - {"–"} <= titles
    assert sections.AUDIT not in pointed  # none was made


def test_a_figure_comes_as_svg_and_png_with_its_numbers(study, monkeypatch):
    rows = [Row("=1+1", 0.2, 0.1, 0.4, "#ff0000"), Row("b", -0.1, -0.3, 0.0, "#0000ff")]
    shown = Exhibit("Two rows", "", interval_plot(rows, "Gain", 100))
    monkeypatch.setattr("otr_core.report.word.contents", lambda *_: [shown])
    files = zipfile.ZipFile(io.BytesIO(otr_core.report_figures(study[1])))
    numbers = pd.read_csv(files.open("figure-01.csv"))
    assert numbers[["x", "low", "high"]].values.tolist() == [[20, 10, 40], [-10, -30, 0]]
    assert numbers.y_label.tolist() == ["'=1+1", "b"] and b"<svg" in files.read("figure-01.svg")
    image = imread(io.BytesIO(files.read("figure-01.png")))[..., :3]
    red, blue = (np.argwhere((image == pure).all(2)) for pure in ([1, 0, 0], [0, 0, 1]))
    assert red[:, 0].mean() < blue[:, 0].mean() and red[:, 1].min() > blue[:, 1].max()


def test_every_figure_has_its_numbers(study):
    exhibits = [block for block in contents(study[1]) if isinstance(block, Exhibit)]
    assert all(len(still.numbers(shown.figure)) for shown in exhibits)


def test_a_quarter_with_few_events_in_an_arm_keeps_only_its_difference():
    table = trial(800)
    chance = np.where(table.score < -0.6, 0.03, 0.4)
    table["y"] = (np.random.default_rng(1).random(800) < chance).astype(int)
    result = fit(table, better="lower", evaluate=False)
    seen = pd.crosstab(
        result.benefit.risk.quarter,
        result.study.stages[0].arm,
        1 - result.study.outcome.values,
        aggfunc="sum",
    )
    assert 0 < seen.iloc[0].min() < 11 <= seen.iloc[1:].min(axis=None)
    own, shared = (
        [block for block in benefit.by_risk(result, shared) if isinstance(block, Grid)]
        for shared in (False, True)
    )
    assert not any("*" in row for grid in own for row in grid.rows)
    hidden = [row for row in shared[0].rows if row[2] == "*"]
    assert len(hidden) == 2  # or else the totals would give it away
    assert all(row[3] == row[5] == "*" != row[4] for row in hidden)
    assert [row[0] for row in shared[1].rows if "*" in row] == [row[0] for row in hidden]


def test_a_few_people_in_one_arm_do_not_take_the_other_bars_away():
    table = trial(300, effect=0).assign(y=lambda t: t.y + (t.arm == "b") * (79 - t.age))
    result = fit(table, evaluate=False)
    assert 0 < result.shares()["a"] * 300 < 11
    bars = effects.shares(result, 1, 11).figure.data[0]
    assert list(bars.x) == [0, 1] and bars.texttemplate[0] == "a few recommended"


def test_numbers_needed_to_treat():
    assert needed_to_treat(0.1, 0.04, 0.16) == "10 (7 to 25)"
    assert needed_to_treat(-0.1, -0.16, -0.04) == "10 to harm (7 to 25)"
    assert needed_to_treat(0.02, -0.01, 0.05) == "50 (at best 20; may harm 1 in 100)"


def test_the_desk_shows_each_outcome_with_its_icons(study):
    rule = otr_core.load_rule(study[1].rule.to_bytes())
    sheet = advice_sheet(rule, {"age": 72, "score": 0.0})
    (treated, stroke), (untreated, without) = sheet.icons[0].counts.items()
    assert treated == sheet.arm != untreated == "A"
    assert (stroke, without) == pytest.approx((16, 40), abs=7)
    assert list(sheet.icons[1].counts.values()) == pytest.approx([25, 5], abs=5)
    assert "to do better" in sheet.both_scales
    filled = sum(count for icons in sheet.icons for count in icons.counts.values())
    assert sheet_html(rule, "", sheet).count("<i class=on>") == filled


def test_a_harm_is_set_beside_the_benefit_in_each_quarter_of_risk(study):
    grids = [block for block in benefit.by_risk(study[1], True) if isinstance(block, Grid)]
    (beside,) = (grid for grid in grids if "bleed, in 100" in grid.header)
    assert [row[1] for row in beside.rows] == [row[4] for row in grids[0].rows]
    assert [float(row[2].split()[0]) for row in beside.rows] == pytest.approx([-20] * 4, abs=10)
