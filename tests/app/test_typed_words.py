import msgspec
import pytest

from otr_core.basics.errors import InputError
from pages.forms.numbers import typed_chance, typed_number
from pages.views.setting_names import in_screen_words
from tests.studies import fit, trial


@pytest.mark.parametrize(("typed", "number"), [("2,5", 2.5), (" −3.25", -3.25), ("0,125", 0.125)])
def test_a_number_may_have_a_decimal_comma(typed, number):
    assert typed_number(typed) == number


@pytest.mark.parametrize("typed", ["1,200", "1,2,3", "nan", "tall"])
def test_a_doubtful_number_is_refused(typed):
    with pytest.raises(InputError, match=typed):
        typed_number(typed)


def test_chances_are_decimals_fractions_or_percentages():
    assert [typed_chance(typed) for typed in ("0,25", "1/4", "25 %")] == [0.25] * 3
    for typed in ("1/0", "25", "half"):
        with pytest.raises(InputError, match="such as"):
            typed_chance(typed)


def test_settings_are_named_as_on_screen_and_the_user_s_words_are_left():
    message = in_screen_words("Filter “`where`” (`where`).")
    assert message == "Filter “`where`” (“Use only some rows”)."


def test_the_desk_shows_labels_and_asks_yes_or_no(open_app, words):
    table = trial().assign(older=lambda people: (people.age > 50).astype(int))
    result = fit(table, covariates=["older", "score"], labels={"score": "Risk, points"})
    app = open_app("recommend", result=result)
    assert app.text_input[0].label == "Risk, points"
    assert app.selectbox[-1].options == ["Yes (1)", "No (0)"]
    assert "older:  1" in words(app.selectbox[-1].set_value(1.0).run())
    shown = words(app.text_input[0].set_value("1,200").run())
    assert "two ways" in shown and "Recommended" not in shown


def test_fit_offers_three_methods_and_the_others_one_level_down(open_app):
    study = fit(trial()).study
    app = open_app("fit", table=study.table, settings=msgspec.to_builtins(study.spec))
    assert len(app.radio[0].options) == 3
    app.selectbox[0].set_value("aipw_tree").run()
    assert app.radio[0].value is None and app.session_state["visit"].spec.method == "aipw_tree"
    app.radio[0].set_value("tree").run()
    assert app.selectbox[0].value is None and app.session_state["visit"].spec.method == "tree"
