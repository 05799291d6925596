from tests.studies import fit, trial


def test_the_header_row_can_be_chosen_and_outlives_a_change_of_page(open_app, turn_to, words):
    data = b"Clinic,Term\narm,y\n" + b"new,2\nusual,3\n" * 5 + b"Total,25\n"
    app = open_app().file_uploader[0].upload("cases.csv", data).run()
    assert list(app.session_state["visit"].table) == ["Clinic", "Term"]
    app.number_input(key="cases header row").set_value(2).run()
    turn_to(turn_to(app, "variables"), "data")
    assert app.number_input(key="cases header row").value == 2
    assert app.session_state["visit"].table.to_dict("list")["y"] == [2, 3] * 5
    assert "totals or other summaries of the people: row 13" in words(app)


def test_a_cohort_with_one_unreadable_cell_is_advised(open_app, words):
    app = open_app("recommend", result=fit(trial()))
    app.session_state["desk view"] = "A cohort"
    app.run().file_uploader[-1].upload("people.csv", b"age,score\n70,1\nold,1\n30,-1\n")
    app.session_state["desk view"] = "A cohort"
    assert "No advice for row 3" in words(app.run())
    assert list(app.dataframe[0].value.Recommended) == ["b", "", "a"]
