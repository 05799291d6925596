"""What stands on the face of each figure, as Plotly and Matplotlib really draw it."""

import json

import numpy as np
import pandas as pd
import pytest
from plotly.offline import get_plotlyjs

from otr_core.report.contents import contents
from otr_core.report.figures import gallery, groups, regions, still, value
from otr_core.report.figures.theme import Exhibit
from tests.studies import fit, trial

WHOLE = ("People", "visits", "falls", "smoker")
WARD = "Department of general internal medicine and acute geriatrics, main building, second floor, "

DRAW = """async figure => {
  const plot = await Plotly.newPlot("plot", figure.data, figure.layout)
  const words = part => [...plot.querySelectorAll(part)].map(each => each.textContent)
  return ["x", "y", "y2"].map(axis => [words(`.${axis}title`).join(), words(`.${axis}tick text`)])
}"""


@pytest.fixture(scope="module")
def exhibits():
    """A small study with costs and seats, and with the columns that tempt an axis to err."""
    table, rng = trial(240), np.random.default_rng(1)
    table = table.assign(
        y=1 * (table.y > 0),
        visits=rng.integers(18, size=240),  # Matplotlib would step by 2.5
        falls=rng.integers(7, size=240),  # and Plotly by 0.5
        smoker=rng.integers(2, size=240),
        seen=pd.Timestamp("2024-03-01") + pd.to_timedelta(rng.uniform(0, 2, 240), "D"),
        ward=WARD + pd.Series(rng.choice(["east", "west"], 240)),
    )
    covariates = ["age", "visits", "falls", "smoker", "seen", "ward"]
    limits = {"costs": {"b": 0.05}, "capacity": {"b": 0.3}, "compare": ["aipw_tree"]}
    result = fit(table, covariates=covariates, group="ward", folds=2, **limits)
    found = [block for block in contents(result) if isinstance(block, Exhibit)]
    found += [*gallery.of_rule(result), value.arms(result), groups.advice(result.groups, "ab")]
    found += [regions.one_covariate(result, column) for column in range(1, len(covariates))]
    found += [regions.two_covariates(result, pair) for pair in [(2, 3), (5, 4)]]
    return list({each.title: each for each in found}.values())


@pytest.fixture(scope="module", params=["interactive", "still"])
def faces(request, exhibits):
    """By figure, each axis's title and the labels of its ticks."""
    if request.param == "still":
        return {
            each.title: [
                (axis.get_label_text(), [tick.get_text() for tick in axis.get_ticklabels()])
                for axes in still.drawing(each.figure).axes
                for axis in (axes.xaxis, axes.yaxis)
            ]
            for each in exhibits
        }
    with request.getfixturevalue("browser").new_page(
        viewport={"width": 1400, "height": 900}
    ) as page:
        page.set_content('<div id="plot"></div>')
        page.add_script_tag(content=get_plotlyjs())
        return {e.title: page.evaluate(DRAW, json.loads(e.figure.to_json())) for e in exhibits}


def test_ticks_are_distinct_and_whole_where_the_values_are(faces):
    counted = 0
    for figure, axes in faces.items():
        for title, ticks in axes:
            assert len(set(ticks)) == len(ticks), (figure, ticks)
            if title.startswith(WHOLE):
                assert ticks and not any("." in tick for tick in ticks), (figure, ticks)
                counted += 1
    assert len(faces) > 20 and counted > 10


@pytest.mark.parametrize(
    ("figure", "words"),
    [
        ("What personalizing gains", "net of costs, within the seats"),
        ("The methods", "net of costs, within the seats"),
        ("The average outcome", "before costs, within the seats"),
        ("What a limited budget", "before costs"),
        ("Who gains", "net of any costs and seat limits"),
        ("Who would get what", "allowing for costs and scarce seats"),
        ("Expected benefit", "allowing for costs and scarce seats"),
        ("The expected", "allowing for costs and scarce seats"),
        ("The recommended arm", "allowing for costs and scarce seats"),
    ],
)
def test_a_plot_says_what_it_allows_for(faces, figure, words):
    said = [
        "".join("".join(title for title, _ in axes).split())
        for name, axes in faces.items()
        if name.startswith(figure)
    ]
    assert said and all(words.replace(" ", "") in titles for titles in said)


def test_without_costs_or_seats_no_plot_speaks_of_them():
    result = fit(trial(), folds=2)
    figures = [each.figure for each in [*gallery.of_verdict(result), *gallery.of_rule(result)]]
    titles = " ".join(figure.layout.xaxis.title.text for figure in figures)
    assert "gain" in titles and "cost" not in titles and "seat" not in titles
