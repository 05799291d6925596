"""The settings that most studies can leave alone, each kind in a drawer of its own."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any
from uuid import uuid4

import msgspec
import numpy as np
import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from otr_core.basics.errors import InputError
from otr_core.basics.spec import Condition
from otr_core.columns import Table, match_labels
from otr_core.rules.programs import Programs
from otr_core.tables.source import Source
from otr_core.tables.treatment import read_arms
from pages.forms import suitable
from pages.forms.conditions import condition_form, is_finished, remove
from pages.forms.form import Form
from pages.forms.further import ask_further
from pages.forms.labels import ask_labels, names_of_arms
from pages.forms.numbers import typed_chance
from pages.forms.roles import Stage, of_decision
from pages.session.state import visit
from pages.views import text

# Settings that start as the answer to a question, and can then be changed.
ANSWERED = {
    "repeats": (
        "Rows that seem to be one person's",
        {
            "join": "Join them into one",
            "together": "Use all, with each person as the cluster",
            "different_people": "They are different people",
        },
    ),
    "hidden_rows": ("Rows that the sheet hides", {"use": "Use them", "skip": "Leave them out"}),
}
POPULATIONS = {
    "everyone": "Everyone",
    "comparable": "Those who could have had any of the arms",
    "treated": "Those who took part",
}


def ask_refinements(form: Form, described: pd.DataFrame, stages: list[Stage]) -> None:
    with st.expander(
        "Name the arms and columns, and give units",
        icon=":material/label:",
        key="naming",
        on_change="rerun",
    ) as naming:
        ask_labels(form, described, stages, bool(naming.open))
    arms = [_arms(form, number, stage) for number, stage in enumerate(stages, 1)]
    with _drawer(form, "Use only some rows", "filter_alt", "where", "population"):
        st.caption("Only the rows that meet all of these conditions are used.")
        given = _conditions(form, form.old.get("where", ()))
        form.new["where"] = condition_form(form.place("where"), form.table, form.names, given)
        form.need(is_finished(form.place("where"), form.new["where"]), "which rows to use")
        if len(stages) == 1:
            form.new["population"] = st.selectbox(
                "Whom the answer is about",
                list(POPULATIONS),
                None,
                format_func=POPULATIONS.__getitem__,
                key=form.key("population", form.old.get("population")),
                placeholder="Everyone, unless only some can be compared",
            )
    with _drawer(
        form,
        "IDs, clusters, weights, terms and the reference arm",
        "schema",
        "cluster",
        "period",
        "weight",
        "repeats",
        "hidden_rows",
    ):
        _design(form, stages, arms)
    if len(stages) == 1:
        with _drawer(form, "Side effects and other outcomes", "balance", "also"):
            ask_further(form, stages[0])
        with _drawer(form, "Costs and limited seats", "event_seat", "costs", "capacity"):
            _costs(form, Programs.of(stages[0]["treatment"], arms[0]), _called(form, stages[0]))
    with _drawer(
        form, "Limits on the rule", "rule", "forbid", "min_benefit", "rule_covariates", "require"
    ):
        _limits(form, stages, arms)
    with _drawer(form, "Groups to look at", "groups", "group", "subgroups", "negative_control"):
        known = _known_before(form, stages, 1)
        groups = _or_stated(form, suitable.as_groups, known, "group", "subgroups")
        unused = [name for name in known if name not in stages[0]["covariates"]]
        form.column("Audit the rule by", "group", groups, help="Shows how it serves each group.")
        form.new["subgroups"] = form.columns(
            "Report the benefit by", "subgroups", form.old.get("subgroups"), groups
        )
        form.column(
            "Test for hidden bias with",
            "negative_control",
            _or_stated(form, suitable.as_test_outcomes, unused, "negative_control"),
            help="An outcome that the treatment cannot have changed, and that is no covariate.",
        )


def _or_stated(
    form: Form, able: Callable[..., list[str]], names: list[str], *settings: str
) -> list[str]:
    """A settings file may name one that suits only the rows that its filter keeps."""
    stated = (name for setting in settings for name in form.spelled(form.old.get(setting)))
    offered = {*able(form.table, names), *stated}
    return [name for name in names if name in offered]


def _drawer(form: Form, label: str, icon: str, *settings: str) -> DeltaGenerator:
    """Open at first if it holds a setting that changes the answer."""
    in_use = any(form.old.get(setting) for setting in settings)
    return st.expander(
        label, st.session_state[form.key(f"open {label}", in_use)], icon=f":material/{icon}:"
    )


def _arms(form: Form, number: int, stage: Stage) -> list[str]:
    """Empty while the treatment is lacking or unusable; the check below the form says why."""
    names, recode = tuple(stage["treatment"]), form.old.get("recode", {})

    def read() -> list[str]:
        with suppress(InputError):
            return list(
                read_arms(
                    Source(Table.of(form.table), np.arange(len(form.table)), {}, recode), names
                ).labels
            )
        return []

    return visit().remember(f"arms {number}", form.table, (names, recode), read) if names else []


def _called(form: Form, stage: Stage) -> Callable[[str], str]:
    """An arm's name as it now stands in the form."""
    names = names_of_arms(form.table, form.old | form.new, stage["treatment"])
    return lambda arm: names.get(arm, arm)


def _by_arm(given: dict[Any, Any], arms: list[str]) -> dict[str, Any]:
    """Those of the settings that name one of these arms, under its own spelling."""
    if not (given and arms):
        return {}
    found = match_labels(list(map(str, given)), arms)
    return {arms[at]: value for at, value in zip(found, given.values(), strict=False) if at >= 0}


def _conditions(form: Form, given: Any) -> list[Condition]:
    conditions = msgspec.convert(msgspec.to_builtins(given), list[Condition])
    return [msgspec.structs.replace(c, column=form.spelled(c.column)[0]) for c in conditions]


def _known_before(form: Form, stages: list[Stage], number: int) -> list[str]:
    later = {form.new.get("outcome"), form.new.get("event"), *stages[number - 1]["treatment"]}
    later |= {further["outcome"] for further in form.new.get("also", ())}
    later |= {
        name for stage in stages[number:] for name in stage["treatment"] + stage["covariates"]
    }
    return [name for name in form.names if name not in later]


def _design(form: Form, stages: list[Stage], arms: list[list[str]]) -> None:
    questions = {
        "id": ("Person's ID", "Tells which rows are one person's."),
        "cluster": ("Cluster", "Such as the school, where whole schools got the same arm."),
        "weight": ("Weight", "How many people each row stands for, as in a survey."),
    }
    amounts = _or_stated(form, suitable.as_amounts, form.names, "weight")
    for place, (setting, (label, why)) in zip(st.columns(3), questions.items(), strict=True):
        with place:
            form.column(label, setting, amounts if setting == "weight" else None, help=why)
    if len(stages) == 1:
        why = (
            "The rule is tested on later terms than it learned from, and follows a changed effect."
        )
        form.column("Term or date", "period", help=why)
    for setting, (label, choices) in ANSWERED.items():
        if given := form.old.get(setting):
            key = form.key(setting, given)
            form.new[setting] = st.selectbox(
                label, list(choices), None, choices.__getitem__, key=key, placeholder="Ask me again"
            )
    for number, (stage, own) in enumerate(zip(stages, arms, strict=True), 1):
        at, of = of_decision(number, stages), f"{number} {stage['treatment']}"
        called, given = _called(form, stage), stage.get("reference")
        reference = None if given is None else next(iter(_by_arm({given: 0}, own)), None)
        stage["reference"] = st.selectbox(
            f"Reference arm{at}",
            own,
            None,
            called,
            key=form.key(f"reference {of} {list(map(called, own))}", reference),
            placeholder="The control arm, or else the first",
            help="Benefits are measured against it.",
        )
        known = _by_arm(stage["propensity"], own) if isinstance(stage["propensity"], dict) else {}
        if stage["propensity"] is not None:
            key = form.key(f"known chances {of}", bool(known))
            stated = st.checkbox(f"State each arm's chance in the randomization{at}", key=key)
            chances = stated and _chances(form, {arm: called(arm) for arm in own}, known, of)
            stage["propensity"] = chances or "randomized"


def _chances(
    form: Form, arms: dict[str, str], known: dict[str, Any], of: str
) -> dict[str, float | str]:
    chances: dict[str, float | str] = {}
    for arm, name in arms.items():
        initial = None if arm not in known else str(known[arm])
        typed = st.selectbox(
            f"Chance of {text.literal(name)}",
            list(dict.fromkeys([*filter(None, [initial]), *form.names])),
            None,
            key=form.key(f"chance {of} {arm}", initial),
            accept_new_options=True,
            placeholder="Type 0.5, 1/3 or 33%, or choose a column",
        )
        if typed is not None:
            try:
                chances[arm] = typed if typed in form.names else typed_chance(typed)
            except InputError as error:
                text.notice("serious", error.plain)
                form.need(False, f"the chance of {name}")
    return chances


def _limitable(programs: Programs, stated: Iterable[Any]) -> list[str]:
    """The programs, with any combination that the settings name; without programs, the arms."""
    names = list(programs.names or programs.arms)
    for label in stated if programs.names else ():
        with suppress(InputError):
            names.append(programs.named(label, "")[0])
    return list(dict.fromkeys(names))


def _costs(form: Form, programs: Programs, called: Callable[[str], str]) -> None:
    arms = _limitable(programs, [*form.old.get("costs", {}), *form.old.get("capacity", {})])
    limits = "Leave one arm without a limit on seats."
    if programs.names:
        limits = "A program's cost and seats count everyone who gets it, alone or with another."
    st.caption(
        "A cost is in the outcome's units: the benefit that an arm must bring to be worth giving. "
        f"For a yes/no outcome, 0.02 means 2 in 100. {limits}"
        if arms
        else "Choose the treatment first."
    )
    costs, capacity = (_by_arm(form.old.get(name, {}), arms) for name in ("costs", "capacity"))
    form.new |= {"costs": {}, "capacity": {}}
    for arm in arms:
        (left, right), name = st.columns(2), text.literal(called(arm))
        number: dict[str, Any] = {"value": None, "format": "%g"}
        key = form.key(f"cost {arm}", costs.get(arm))
        cost = left.number_input(f"Cost of {name}", key=key, placeholder="0", **number)
        percent = right.number_input(
            f"Seats in {name}, per 100 people",
            0.0,
            100.0,
            key=form.key(f"seats {arm}", 100 * capacity[arm] if arm in capacity else None),
            placeholder="No limit",
            **number,
        )
        if cost is not None:
            form.new["costs"][arm] = cost
        if percent is not None:
            form.new["capacity"][arm] = round(percent / 100, 12)


def _limits(form: Form, stages: list[Stage], arms: list[list[str]]) -> None:
    covariates = [name for stage in stages for name in stage["covariates"]]
    usable = form.columns(
        "The rule may use only",
        "rule_covariates",
        form.old.get("rule_covariates"),
        covariates,
        placeholder="All of the covariates",
        help="The others still make the comparison fair, but never decide anyone's advice.",
    )
    # An empty list, which only a settings file can give, bars every covariate.
    barred = form.old.get("rule_covariates") in ([], ())
    form.new["rule_covariates"] = usable or ([] if barred else None)
    cautious = st.checkbox(
        "Personalize only if that is proven to help",
        key=form.key("require", form.old.get("require") is not None),
        help="Otherwise the rule also personalizes where that is only likely to help.",
    )
    form.new["require"] = "proof" if cautious else None
    form.new["min_benefit"] = st.number_input(
        "Smallest worthwhile benefit, in the outcome's units",
        min_value=0.0,
        format="%g",
        key=form.key("min_benefit", float(form.old.get("min_benefit", 0))),
        help="The rule keeps to the reference arm unless another is expected to beat it by more.",
    )
    old = {uuid4().hex: dict(ban) for ban in msgspec.to_builtins(form.old.get("forbid", ()))}
    bans = st.session_state[form.key("forbid", old)]
    form.new["forbid"] = []
    for key, ban in bans.items():
        with st.container(border=True):
            _ban(form, key, ban, stages, arms)
            st.button("Remove this exclusion", f"{key} remove", on_click=remove, args=(bans, key))
    st.button(
        "Exclude some people from an arm",
        icon=":material/add:",
        on_click=bans.update,
        args=({uuid4().hex: {}},),
    )


def _ban(
    form: Form, key: str, ban: dict[str, Any], stages: list[Stage], arms: list[list[str]]
) -> None:
    number = min(ban.get("stage", 1), len(stages))
    if len(stages) > 1:
        numbers = range(1, len(stages) + 1)
        number = st.selectbox("At decision", numbers, key=form.key(f"{key} stage", number))
    programs = Programs.of(stages[number - 1]["treatment"], arms[number - 1])
    own = _limitable(programs, [*programs.arms, ban.get("arm", "")])
    for_all = ban.get("when") in ([], ())
    initial = next(iter(_by_arm({ban["arm"]: 0} if "arm" in ban else {}, own)), None)
    called = _called(form, stages[number - 1])
    own_key = form.key(f"{key} arm {list(map(called, own))}", initial)
    arm = st.selectbox("Never recommend", own, None, called, key=own_key)
    when: tuple[Condition, ...] = ()
    if not (for_all := st.checkbox("To anyone", key=form.key(f"{key} all", for_all))):
        st.caption("To people who meet all of these conditions, or whose value is blank:")
        names, given = _known_before(form, stages, number), _conditions(form, ban.get("when") or ())
        when = condition_form(f"{key} when", form.table, names, given)
        when = when if is_finished(f"{key} when", when) else ()
    ban |= {"stage": number, "when": when if when or for_all else None}
    if arm is not None:
        ban["arm"] = arm
    form.need(arm is not None and ban["when"] is not None, "who is excluded from which arm")
    form.new["forbid"].append(dict(ban))
