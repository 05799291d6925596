"""Each kind of step equals a plain pandas version, on random tables with blanks, ties and gaps."""

import numpy as np
import pandas as pd
import pytest

from otr_core import prepare

TERMS = ["Fall 2021", "Spring 2022", "Fall 2022", "Spring 2023"]
START = pd.Timestamp("2020-01-01")


@pytest.fixture(params=range(4))
def tables(request):
    rng = np.random.default_rng(request.param)
    size, count = rng.integers(8, 30), rng.integers(40, 120)

    def gappy(values):
        return pd.Series(values).mask(rng.uniform(size=len(values)) < 0.2)

    def dates(rows, days):
        return START + pd.to_timedelta(rng.integers(*days, rows), "D")

    ids = [f"{number:04d}" for number in rng.permutation(size + 3)]
    people = pd.DataFrame(
        {
            "id": ids[:size],
            "a": gappy(rng.integers(0, 6, size)),
            "b": gappy(rng.integers(0, 4, size)),
            "grade": gappy(rng.choice(["low", "mid", "high"], size)),
            "ticked": gappy(["x; y", *rng.choice(["x", "y;z", "z; x; y"], size - 1)]),
            "born": dates(size, (-20_000, -5_000)),
            "start": dates(size, (5, 15)),
            "died": gappy(dates(size, (20, 400))).where(rng.uniform(size=size) < 0.5),
            "back": gappy(dates(size, (20, 400))),
            "seen": dates(size, (400, 500)),
        }
    )
    visits = pd.DataFrame(
        {
            "id": rng.choice(ids[2:], count),
            "day": dates(count, (0, 20)),
            "kind": rng.choice(["lab", "ward"], count),
            "value": gappy(rng.normal(size=count).round(2)),
        }
    )
    terms = pd.MultiIndex.from_product([ids, TERMS], names=["id", "term"]).to_frame(index=False)
    terms = terms.sample(frac=0.7, random_state=request.param, ignore_index=True)
    terms["gpa"] = gappy(rng.uniform(0, 4, len(terms)))
    return {"people": people, "visits": visits, "terms": terms}


def same(found, expected):
    found, expected = (
        pd.Series(c).reset_index(drop=True).astype(object) for c in (found, expected)
    )
    assert list(found.isna()) == list(expected.isna())
    assert list(found.dropna()) == pytest.approx(list(expected.dropna()))


def made(tables, **step):
    return prepare(tables, [{"name": "new", **step}])["new"]


def test_join(tables):
    step = {"step": "join", "table": "visits", "other": "people", "on": "id"}
    expected = tables["visits"].merge(tables["people"], how="left", on="id")
    pd.testing.assert_frame_equal(prepare(tables, [step]), expected, check_dtype=False)


def test_stack(tables):
    first, second = tables["visits"][:20], tables["visits"][20:]
    found = prepare(
        {"a": first, "b": second.iloc[:, ::-1]}, [{"step": "stack", "others": ["b"], "name": "in"}]
    )
    expected = pd.concat([first.assign(**{"in": "a"}), second.assign(**{"in": "b"})])
    pd.testing.assert_frame_equal(found, expected)


@pytest.mark.parametrize("how", ["first", "last", "count", "sum", "mean", "min", "max"])
def test_one_row_per_person(tables, how):
    visits, values = tables["visits"], [{"how": how, "column": "value", "name": "new"}]
    step = {"step": "summarize", "on": "id", "order": "day", "values": values}
    grouped = visits.sort_values("day", kind="stable").groupby("id").value
    expected = grouped.sum(min_count=1) if how == "sum" else grouped.agg(how)
    found = prepare(visits, [step])
    assert list(found.id) == list(visits.id.unique())
    same(found.new, expected[found.id])


def test_values_that_do_not_conflict_are_kept_and_others_taken_at_a_named_visit(tables):
    long = tables["terms"].merge(tables["people"][["id", "a"]], how="left")
    long["a"] = long.a.mask(long.duplicated("id", keep="last"))
    values = [{"how": "only", "column": "gpa", "each": "term"}]
    found = prepare(long, [{"step": "summarize", "on": "id", "values": values}])
    same(found.a, long.groupby("id").a.first()[found.id])
    for term, gpa in long.pivot(index="id", columns="term", values="gpa").items():
        same(found[f"gpa ({term})"], gpa[found.id])


@pytest.mark.parametrize("when", ["before", "after"])
def test_another_table_on_one_side_of_the_decision(tables, when):
    people = pd.concat([tables["people"], tables["people"].assign(start=START)], ignore_index=True)
    values = [
        {"how": "mean", "column": "value", "name": "mean", "when": when},
        {"how": "count", "name": "count", "when": when},
        {"how": "any", "each": "kind", "when": when},
        {"how": "nearest", "column": "value", "name": "near", "offset": 3, "within": 4},
    ]
    step = {"step": "summarize", "other": "visits", "on": "id", "values": values}
    found = prepare(tables | {"people": people}, [step | {"order": "day", "decision": "start"}])
    both = people.reset_index().merge(tables["visits"].reset_index(names="row"), on="id")
    side = both[(both.day <= both.start) == (when == "before")]
    same(found["mean"], side.groupby("index").value.mean().reindex(people.index))
    same(found["count"], side.groupby("index").size().reindex(people.index, fill_value=0))
    same(found.lab, np.where(people.index.isin(side["index"][side.kind == "lab"]), "Y", "N"))
    both["off"] = ((both.day - both.start).dt.days - 3).abs()
    near = both[both.off <= 4].sort_values(["off", "day", "row"]).groupby("index").value.first()
    same(found.near, near.reindex(people.index))


def test_calculations(tables):
    a, b = tables["people"].a, tables["people"].b
    divisor = b.where(b != 0)
    for how, expected in {
        "difference": a - b,
        "ratio": a / divisor,
        "percent_change": 100 * (a - b) / divisor,
        "sum": a + b,
        "mean": (a + b) / 2,
        "product": a * b,
    }.items():
        same(made(tables, step="calculate", how=how, columns=["a", "b"]), expected)


def test_bands_scores_and_choices(tables):
    people, scores = tables["people"], {"low": 0, "mid": 1, "high": 3}
    labels = ["under 2", "2 to under 4", "4 or more"]
    banded = pd.cut(people.a, [-np.inf, 2, 4, np.inf], right=False, labels=labels)
    same(made(tables, step="bands", column="a", cuts=[2, 4]), banded)
    same(made(tables, step="score", column="grade", scores=scores), people.grade.map(scores))
    found = prepare(people, [{"step": "split", "column": "ticked", "separator": ";"}])
    for choice, ticked in people.ticked.str.replace(" ", "").str.get_dummies(";").items():
        same(found[f"ticked: {choice}"], ticked.map({1: "Y", 0: "N"}).mask(people.ticked.isna()))


def test_flags_and_filters(tables):
    people = tables["people"]
    when = [
        {"column": "a", "test": ">=", "value": 2},
        {"column": "b", "test": "not in", "value": [7, *people.b.dropna()[:1]]},
    ]
    high, other = people.a.astype("Float64") >= 2, people.b.astype("Float64") != when[1]["value"][1]
    for need, expected in {"all": high & other, "any": high | other}.items():
        same(made(tables, step="flag", when=when, need=need), expected.map({True: "Y", False: "N"}))
    same(prepare(people, [{"step": "keep", "when": when[:1]}]).id, people.id[people.a >= 2])


def test_ages_and_times(tables):
    people = tables["people"]
    ages = [
        max(years for years in range(99) if born + pd.DateOffset(years=years) <= start)
        for born, start in zip(people.born, people.start, strict=True)
    ]
    same(made(tables, step="elapsed", start="born", end="start", unit="age"), ages)
    weeks = made(tables, step="elapsed", start="start", end="back", unit="weeks")
    same(weeks, (people.back - people.start).dt.days / 7)
    step = {"step": "time_to_event", "name": "days", "event": "had", "dates": ["died", "back"]}
    found = prepare(people, [step | {"start": "start", "last_seen": "seen"}])
    first = people[["died", "back"]].min(axis=1)
    same(found.days, (first.fillna(people.seen) - people.start).dt.days)
    same(found.had, np.where(first.notna(), "Y", "N"))


def test_the_previous_and_the_next_term(tables):
    terms = tables["terms"]
    over = {"table": "terms", "person": "id", "period": "term", "year_starts": "spring"}
    ranked = terms.assign(rank=terms.term.map(TERMS.index)).sort_values("rank")
    same(
        made(tables, step="previous", column="gpa", **over),
        ranked.groupby("id").gpa.shift().sort_index(),
    )
    follows = (ranked.groupby("id")["rank"].shift(-1) == ranked["rank"] + 1).sort_index()
    known = (terms.term != TERMS[-1]) & ~(terms.gpa > 3)
    unless = [{"column": "gpa", "test": ">", "value": 3}]
    same(
        made(tables, step="appears_next", unless=unless, **over), follows.astype(float).where(known)
    )


def test_replacing_renaming_and_reading(tables):
    people = tables["people"].assign(text=lambda t: t.start.dt.strftime("%d/%m/%Y"))
    steps = [
        {"step": "replace", "values": {"grade": {"low": "poor", "mid": None}}},
        {"step": "rename", "names": {"grade": "rating"}},
        {"step": "read", "column": "text", "kind": "date, day first"},
    ]
    found = prepare(people, steps)
    same(found.rating, people.grade.map({"low": "poor", "high": "high"}))
    assert (found.text == people.start).all()
