import sqlite3
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import sqlglot
from msgspec.structs import replace
from sqlglot import exp

import otr_core
from otr_core.cli import main
from otr_core.rules.basis import Basis, Term
from otr_core.rules.encoder import Encoder, Input
from otr_core.rules.exports import DIALECTS, dialects, sql
from otr_core.rules.linear import Linear
from otr_core.rules.model import Model, Part
from otr_core.rules.trees import LEAF, Trees
from tests import exportable
from tests.databases import in_sqlite
from tests.exportable import as_module
from tests.studies import fit, trial


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_dialect_reads_labels_and_names_back_unchanged(dialect):
    text = exportable.rule("logit with limits").export("sql", dialect=dialect).decode()
    (statement,) = sqlglot.parse(f"SELECT {text}", dialect=dialect)
    assert set(exportable.ARMS) <= {n.name for n in statement.find_all(exp.Literal, exp.National)}
    assert {n.name for n in statement.find_all(exp.Column)} == set(exportable.COVARIATES)


def test_dialects_without_tanh_get_the_same_curve():
    form = sqlglot.transpile(dialects.WITHOUT_TANH, write="sqlite")[0].encode()
    x = np.r_[np.linspace(-30, 30, 61), -1e9, 1e9, 1e-3]
    assert in_sqlite(form, pd.DataFrame({"x": x})) == pytest.approx(np.tanh(x), abs=1e-15)


def test_sqlite_reads_a_table_of_texts_and_refuses_a_missing_column():
    rule, people = exportable.rule("greedy tree"), exportable.cases(200, seed=2)
    texts = people.astype(str).fillna("")
    assert in_sqlite(rule.export("sql"), texts) == rule.recommend(people).recommended.tolist()
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        in_sqlite(rule.export("sql"), people.drop(columns=exportable.SITE))


def test_a_thousand_covariates_stay_within_nesting_limits():
    rng, rule = np.random.default_rng(0), fit(trial(), evaluate=False).rule
    people = pd.DataFrame(rng.normal(size=(20, 1000))).add_prefix("x")
    basis = Basis.standardized(people.to_numpy(), [(j, Term.VALUE, 0) for j in range(1000)])
    stage = replace(
        rule.stage(),
        encoder=Encoder(tuple(Input(name, "number") for name in people)),
        model=Model(2, (Part(Linear(basis, rng.normal(size=(1000, 2)), np.zeros(2))),)),
    )
    rule = replace(rule, stages=(stage,))
    advised = rule.recommend(people).recommended.tolist()
    assert in_sqlite(rule.export("sql"), people) == advised
    assert (
        list(map(as_module(rule.export("python"))["recommend"], people.to_dict("records")))
        == advised
    )


def test_a_deep_tree_stays_within_nesting_limits():
    """Each split sets one more year of age apart, and goes on to the left."""
    rule, people, nodes = exportable.rule("linear"), exportable.cases(100), np.arange(121)
    splits = np.r_[0, nodes[1:-2:2]]
    tree = Trees(
        roots=np.array([0]),
        feature=np.where(np.isin(nodes, splits), 0, LEAF),
        threshold=80.0 - (nodes + 1) // 2,
        left=np.r_[1, nodes[1:] + 2],
        blank_left=nodes % 3 == 0,
        level_set=np.full(len(nodes), -1),
        level_sets=np.zeros((0, 0), bool),
        values=np.random.default_rng(0).normal(size=(len(nodes), 3)),
    )
    rule = replace(rule, stages=(replace(rule.stage(), model=Model(3, (Part(tree),))),))
    rule.check()
    assert in_sqlite(rule.export("sql"), people) == rule.recommend(people).recommended.tolist()


def test_python_needs_no_package_and_names_a_bad_value(tmp_path):
    source = fit(trial()).rule.export("python")
    call = "print(recommend({'age': '70', 'score': None}), VERDICT)"
    (tmp_path / "rule.py").write_bytes(source + call.encode())
    ran = subprocess.run([sys.executable, "-I", "-S", tmp_path / "rule.py"], capture_output=True)
    assert ran.stdout.decode().strip() == "b Personalizing helps (not randomized)"
    for person, cause in [({"age": 70}, "score"), ({"age": "old", "score": 0}, "'age' is 'old'")]:
        with pytest.raises(ValueError, match=cause):
            as_module(source)["recommend"](person)


@pytest.fixture(scope="module")
def ensemble():
    table = trial(600)
    benefit = 2 * np.sin(table.age / 9) + table.score
    table["y"] = np.random.default_rng(1).normal(size=600) + benefit * (table.arm == "b")
    return table, fit(table, method="auto", folds=2).rule


def test_the_short_tree_states_what_it_loses(ensemble):
    table, rule = ensemble
    short = otr_core.load_rule(rule.to_bytes()).short_tree()
    arms, expected = [r.recommend(table).recommended for r in (rule, short)], rule.expected(table)
    full, imitated = (np.where(arm == "b", expected.b, expected.a).mean() for arm in arms)
    assert rule.short_trees[1].agreement == pytest.approx((arms[0] == arms[1]).mean())
    assert rule.short_trees[1].loss == pytest.approx(full - imitated)
    assert 0 < full - imitated < 0.2 * (full - expected.mean().max())
    assert in_sqlite(short.export("sql"), table) == arms[1].tolist()

    cautions = as_module(short.export("python"))["CAUTIONS"]
    by_leaf = (arms[0] != arms[1]).groupby(short.expected(table).a).mean().round(2)
    stated = [int(line.split()[-1][:-2]) / 100 for line in cautions if line.startswith("Where")]
    assert rule.short_tree_losses()[0] in cautions
    assert sorted(stated) == pytest.approx(sorted(by_leaf[by_leaf > 0]))


def test_the_short_tree_borrows_no_proof_from_the_full_rule(ensemble):
    table, rule = ensemble
    advice = rule.short_tree().recommend(table)
    assert rule.verdict.verdict == "personalize"
    assert set(advice.verdict) == {"Not tested on held-out people"}
    assert advice.advantage_low.isna().all()


def test_the_command_swaps_in_the_short_tree_only_when_asked(
    ensemble, tmp_path, capsys, monkeypatch
):
    ensemble[1].save(tmp_path / "rule.otr")
    command = ["export", str(tmp_path / "rule.otr"), "--out", str(out := tmp_path / "out")]
    assert main([*command[:2], "--format", "python"]) == 0
    assert as_module(capsys.readouterr().out)["CAUTIONS"] == []

    monkeypatch.setattr(sql, "MOST_CHARACTERS", 3000)
    assert main([*command, "--format", "sql"]) == 2
    assert "--short-tree" in (refusal := capsys.readouterr().err) and "it loses" in refusal
    assert not out.exists()
    assert main([*command, "--format", "sql", "--short-tree"]) == 0
    assert "it loses" in capsys.readouterr().err and b"CASE" in out.read_bytes()
    assert main([*command, "--format", "joblib"]) == 2
    assert "already exists" in capsys.readouterr().err


def test_sql_keeps_within_the_range_of_oracles_numbers():
    text = exportable.rule("all arms barred").export("sql", dialect="oracle").decode()
    literals = sqlglot.parse_one(text, dialect="oracle").find_all(exp.Literal)
    assert 1e100 < max(abs(float(n.name)) for n in literals if n.is_number) < 1e126


@pytest.mark.parametrize("format", ["html", "python", "sql"])
def test_a_rule_without_a_causal_verdict_says_not_to_act(format):
    warning = b"Do not act on this rule"
    assert warning in exportable.rule("no overlap").export(format)
    assert warning not in exportable.rule("linear").export(format)
