"""The seats that a cohort can have, and the terms on which they are filled."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
import streamlit as st

from otr_core.rules.offer import Offer
from otr_core.rules.programs import Programs
from otr_core.rules.rule import Rule
from otr_core.rules.seats import groups_of, with_capacity
from otr_core.tables.groups import MOST_GROUPS
from pages.forms.lasting import lasting
from pages.session.state import visit
from pages.views import text

ACROSS = 4


def ask_offer(rule: Rule, stage: int, people: pd.DataFrame) -> Offer | None:
    """None while nothing is limited."""
    chosen, key = rule.stage(stage), f"{id(rule)} {stage}"
    programs = Programs.of(chosen.treatment, chosen.arms)
    names = programs.names or chosen.arms
    usual = with_capacity(Offer(), programs, rule.question, len(people)).seats
    is_open = bool(chosen.seat_prices.any() or programs.names)
    with st.expander("Limit the seats", expanded=is_open, icon=":material/event_seat:"):
        st.caption(
            "The seats go where they do the most good in total, and the rest form a waiting list."
        )
        hints = {name: f"{count:,}, by its capacity" for name, count in usual.items()}
        seats = _numbers("Seats in {}", names, f"seats {key}", hints, "No limit", min_value=0)
        terms = _groups(people, key, bool(seats or usual))
        if lasting(
            st.toggle,
            "A budget, a lottery, or fewer programs per person",
            initial=False,
            key=f"more {key}",
        ):
            terms |= _further(names, bool(programs.names), key)
    is_limited = seats or usual or terms.get("budget") is not None or terms.get("most_programs")
    return Offer(dict(usual) | seats, **terms) if is_limited else None


def _numbers(
    label: str, names: Sequence[str], key: str, hints: dict[Any, str], hint: str, **details: Any
) -> dict[Any, Any]:
    given = {}
    for place, name in enumerate(names):
        if place % ACROSS == 0:
            row = st.columns(ACROSS, vertical_alignment="bottom")
        given[name] = lasting(
            row[place % ACROSS].number_input,
            text.literal(label.format(name)),
            value=None,
            key=f"{key} {name}",
            placeholder=hints.get(name, hint),
            **details,
        )
    return {name: number for name, number in given.items() if number is not None}


def _groups(people: pd.DataFrame, key: str, has_seats: bool) -> dict[str, Any]:
    def few_valued() -> list[str]:
        return [name for name in people if 1 < people[name].nunique() <= MOST_GROUPS]

    columns = visit().remember("seat groups", people, None, few_valued)
    left, right = st.columns(2, vertical_alignment="bottom")
    group = lasting(
        left.selectbox, "Show the seats by", columns, None, key=f"by {key}", placeholder="None"
    )
    groups = groups_of(people, Offer(group=group))
    if (
        groups is None
        or not has_seats
        or not lasting(right.toggle, "Keep a share for a group", initial=False, key=f"fair {key}")
    ):
        return {"group": group}
    st.caption("The smallest share of each program's seats, in percent:")
    percent = _numbers(
        "Share for {}",
        groups.categories,
        f"share {key} {group}",
        {},
        "Any",
        min_value=0,
        max_value=100,
    )
    return {"group": group, "least_share": {name: p / 100 for name, p in percent.items()}}


def _further(names: Sequence[str], has_programs: bool, key: str) -> dict[str, Any]:
    money = _numbers("Money per seat in {}", names, f"money {key}", {}, "0", min_value=0.0)
    row = st.columns(ACROSS, vertical_alignment="bottom")
    unlimited: dict[str, Any] = {"value": None, "placeholder": "No limit"}
    is_free = not any(money.values())
    why = "It needs the money per seat, above."
    budget = lasting(
        row[0].number_input,
        "Budget",
        0.0,
        key=f"budget {key}",
        disabled=is_free,
        help=why,
        **unlimited,
    )
    lottery = lasting(
        row[1].number_input,
        "Seats by lottery, in percent",
        0,
        100,
        key=f"lottery {key}",
        initial=0,
        help="It costs some benefit now, and shows next term what the programs really do.",
    )
    seed = lasting(row[2].number_input, "The lottery's seed", 0, key=f"seed {key}", initial=0)
    terms = {
        "money": money,
        "budget": None if is_free else budget,
        "lottery": lottery / 100,
        "seed": seed,
    }
    if has_programs:
        label = "Most programs per person"
        terms["most_programs"] = lasting(
            row[3].number_input, label, 1, key=f"most {key}", **unlimited
        )
    return terms
