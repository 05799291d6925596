from otr_core.rules.exports import sql
from tests import exportable


def downloads(app):
    return [button.proto.label for button in app.main.get("download_button")]


def test_the_short_tree_is_a_choice_and_the_way_out_of_too_long_sql(open_app, words, monkeypatch):
    monkeypatch.setattr(sql, "MOST_CHARACTERS", 10_000)
    rule = exportable.rule("x")
    app = open_app("download", rule=rule, rule_name="mine")
    assert "For SQL, turn on" in words(app) and "it loses" not in words(app)
    assert "Download the HTML calculator" in downloads(app)
    assert not any("SQL" in label or "short tree" in label for label in downloads(app))

    app.toggle[0].set_value(True).run()
    assert rule.short_tree_losses()[0] in words(app) and "For SQL, turn on" not in words(app)
    assert "Download the SQL expression (short tree)" in downloads(app)
