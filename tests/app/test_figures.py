"""The figures, and the tree in words."""

import re

import numpy as np
import pandas as pd
import pytest

import otr_core
from otr_core.evidence.drivers import benefit_drivers, reliance
from otr_core.report.figures import effects, gallery, regions, tree
from otr_core.report.figures.theme import arm_colours
from otr_core.report.tree import node_table, nodes, tree_sentences
from otr_core.rules.conditions import conditions_to
from otr_core.rules.model import Model, Part

LINK = '<a href="//x.invalid">%{y}</a>'


def study(rows=900, names=("a", "b", "c")):
    """Benefit depends on x twice as steeply as on z. `risk` only shifts the outcome."""
    rng = np.random.default_rng(1)
    x, z, risk, noise = rng.normal(size=(4, rows))
    arm = rng.integers(3, size=rows)
    y = 5 * risk + (arm - 1) * (2 * x + z) + 0.1 * noise
    x[:20] = np.nan
    site = rng.choice(["north", LINK], rows)
    return pd.DataFrame(
        {"x": x, "z": z, "risk": risk, LINK: site, "arm": np.array(names)[arm], "y": y}
    )


def fit(table, method, **settings):
    roles = {
        "treatment": "arm",
        "outcome": "y",
        "better": "higher",
        "covariates": table.columns[:4],
    }
    return otr_core.fit(table, method=method, folds=2, **roles | settings)


@pytest.fixture(scope="module")
def result():
    return fit(study(), "q")


def everything(result, least_count=0):
    checks = [gallery.of_diagnosis(result, check, least_count) for check in result.checks[0].all]
    parts = [gallery.of_verdict(result), gallery.of_rule(result, 1, least_count), *checks]
    return [exhibit for part in parts for exhibit in part]


def test_drivers_match_the_known_shares_of_variance(result):
    found = benefit_drivers(result.rule.stage(), result.people(), result.study.units.weight)
    shares = found.set_index("covariate").share
    assert shares[["x", "z"]].tolist() == pytest.approx([0.8, 0.2], abs=0.04)
    assert shares["risk"] < 0.005


def test_reliance_counts_each_named_member_once():
    parts = [
        Part(None, 0.2, "lines"),
        Part(None, 0.6, "steps"),
        Part(None, 0.6, "steps"),
        Part(None),
    ]
    assert reliance(Model(2, tuple(parts))) == pytest.approx({"steps": 0.75, "lines": 0.25})


def test_a_tree_agrees_in_picture_sentences_table_and_predictions():
    table = study(60)
    rule = fit(table, "aipw_tree", options={"depth": 3, "min_leaf": 5}, costs={"a": 0.5}).rule
    stage, advice = rule.stage(), rule.recommend(table).recommended
    leaves, x = [node for node in nodes(stage) if node.is_leaf], stage.encoder.encode(table)[0]
    listed = node_table(stage, rule.scale).query("arm != ''")
    boxes = [box.text for box in tree.flowchart(stage).figure.layout.annotations][-len(leaves) :]
    assert len(leaves) > 2 and listed.people.sum() == len(table)
    rows = zip(leaves, tree_sentences(stage), listed.itertuples(), boxes, strict=False)
    for leaf, sentence, row, box in rows:
        met = stage.encoder.meets(conditions_to(stage.model.tree, stage.encoder, leaf.id), x)
        (arm,) = advice[met].unique()
        assert sentence == f"If {row.who}, choose “{arm}”."
        assert (row.arm, row.people) == (arm, met.sum())
        assert box == f"<b>{arm}</b><br>{met.sum()} people"
    assert "people" not in node_table(stage, rule.scale, least_count=30)


def test_the_histogram_counts_everyone_on_the_better_side_whichever_way_is_better():
    table = study().query("arm != 'b'")
    for better in ("higher", "lower"):
        bars = effects.benefits(fit(table, "q", better=better), 1, 0).figure.data
        assert sum(sum(bar.y) for bar in bars) == len(table)
        for bar in bars:
            assert ((np.array(bar.x)[np.array(bar.y) > 0] > 0) == (bar.name == "c")).all()


def test_the_map_shows_the_rule_s_own_advice(result):
    heatmap = regions.two_covariates(result, (0, 1)).figure.data[0]
    x, z = (grid.ravel() for grid in np.meshgrid(heatmap.x, heatmap.y))
    inputs = result.rule.stage().encoder.inputs
    others = {"risk": inputs[2].typical, LINK: inputs[3].show(inputs[3].typical)}
    advice = result.rule.recommend(pd.DataFrame({"x": x, "z": z, **others})).recommended
    assert (np.array(["a", "b", "c"])[heatmap.z.ravel()] == advice).all()


def test_each_arm_keeps_its_colour(result):
    colours = arm_colours(result.rule.stage().arms)
    traces = [t for exhibit in everything(result) for t in exhibit.figure.data if t.name in colours]
    solid = [(t.name, t.marker.color or t.line.color) for t in traces]
    solid = [(arm, colour) for arm, colour in solid if colour.startswith("#")]
    assert len(solid) > 8 and all(colours[arm] == colour for arm, colour in solid)


def test_no_figure_holds_a_person_s_value_or_a_small_count(result):
    exhibits = everything(result, least_count=11)
    data = "".join(exhibit.figure.to_json() for exhibit in exhibits)
    numbers = {float(number) for number in re.findall(r"-?\d+\.\d{6,}", data)}
    assert not numbers & set(result.study.table[["x", "z", "risk", "y"]].to_numpy().ravel())
    counted = [t for e in exhibits for t in e.figure.data if "people" in (t.hovertemplate or "")]
    counts = np.concatenate([t.y if t.customdata is None else t.customdata for t in counted])
    assert counts.any() and not ((counts > 0) & (counts < 11)).any()


@pytest.mark.parametrize("method", ["q", "aipw_tree"])
def test_labels_stay_text(method):
    result = fit(study(300, (LINK, "b", "c")), method, subgroups=[LINK])
    exhibits = [*everything(result), regions.one_covariate(result, 3)]
    exhibits.append(regions.two_covariates(result, (3, 0)))
    data = str([exhibit.figure.to_dict() for exhibit in exhibits])
    assert "&lt;a" in data and "<a" not in data and "%{y}&" not in data


def test_figures_call_columns_by_their_labels():
    table = study(300).rename(columns={"x": "x_raw", "z": "z_raw"})
    labels = {"x_raw": "Dose (mg)", "z_raw": "Weight (kg)"}
    exhibits = everything(fit(table, "q", labels=labels, subgroups=["z_raw"]))
    shown = str([(each.title, each.caption, each.figure.layout) for each in exhibits])
    assert "Dose (mg)" in shown and "_raw" not in shown
