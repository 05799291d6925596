"""The tabs of the Results page that show the rule itself."""

from functools import partial

import streamlit as st

from otr_core.analysis.fit import Fit
from otr_core.basics.arrays import Floats
from otr_core.evidence.leaves import Stability, TreeEvidence
from otr_core.report.figures import effects, regions, tree
from otr_core.report.figures.axis import Axis
from otr_core.report.tree import leaf_table, node_table, nodes, stability_sentences, tree_sentences
from otr_core.rules.stage import StageRule
from pages.session import jobs
from pages.session.fitting import coefficients, drivers
from pages.session.state import visit
from pages.views import progress_bar, text, widgets

MOST_HELD = 9  # covariates whose fixed value can be set


def _unproven(result: Fit) -> None:
    verdict = result.rule.verdict
    if verdict is None or verdict.evidence != "proven":
        text.aside("Differences between people are not proven, so read these as hypotheses.")


def who_gets_what(result: Fit, stage: int) -> None:
    _unproven(result)
    if evidence := result.trees[stage - 1]:
        _tree(evidence, stage)
    widgets.exhibit(effects.shares(result, stage))
    arms = result.rule.stage(stage).arms
    pair = widgets.choose_pair(arms, effects.usual_pair(result, stage), "benefit")
    widgets.exhibit(effects.benefits(result, *pair, stage))


def _tree(evidence: TreeEvidence, stage: int) -> None:
    rule = evidence.rule
    if len(nodes(rule)) > 1:
        widgets.exhibit(tree.flowchart(rule))
    text.bullets(tree_sentences(rule))
    text.aside(*(note.message for note in rule.model.notes))
    text.heading("How sure is each branch?")
    text.aside(
        "The lead of each branch's arm over the next best. Its 95% interval allows for the branch "
        "having been picked from these data. If it includes 0, the choice is too close to call."
    )
    text.table(leaf_table(evidence))
    with st.expander("Would other data give the same tree?", icon=":material/replay:"):
        _stability(evidence, f"stability {stage}")
    with st.expander("All nodes, as a table", icon=":material/table:"):
        widgets.table(node_table(rule, evidence.scale).rename(columns=str.capitalize))


def _stability(evidence: TreeEvidence, name: str) -> None:
    found: list[Stability] = visit().remember(name, evidence, None, list)
    progress_bar.watch(name)
    if found:
        used = {evidence.rule.encoder.titled(n): share for n, share in found[0].columns.items()}
        text.say(*stability_sentences(found[0]._replace(columns=used)))
    elif not jobs.running(name):
        st.caption("Learn it again on resampled people, and see how often it comes out alike.")
        work = lambda progress: found.append(evidence.stability(progress))  # noqa: E731
        st.button("Test its stability", on_click=partial(jobs.start, name, work))


def where_advice_changes(result: Fit, stage: int) -> None:
    _unproven(result)
    rule, found = result.rule.stage(stage), drivers(visit(), result, stage)
    names = list(dict.fromkeys([*found.covariate, *rule.encoder.names]))
    if not names:
        text.say("This rule uses no covariates.")
        return
    key = f"{stage} {names}"
    left, right = st.columns(2)
    first = left.selectbox(
        "Covariate",
        names,
        0,
        rule.encoder.titled,
        key=f"across {key}",
        help="The strongest come first.",
    )
    others = [name for name in names if name != first]
    second = (
        right.selectbox("And, for the map", others, 0, rule.encoder.titled, key=f"up {key} {first}")
        if others
        else None
    )
    person = _held_values(rule, [name for name in found.covariate if name != first], key)
    across = rule.encoder.names.index(first)
    relative = st.toggle(
        text.literal(f"Show the benefit over “{rule.arms[rule.reference]}”, not the outcome"),
        regions.arms_look_alike(rule, across, person),
    )
    widgets.exhibit(regions.one_covariate(result, across, stage, person, relative=relative))
    text.bullets(regions.stretch_sentences(rule, across, person))
    if second is not None:
        columns = across, rule.encoder.names.index(second)
        widgets.exhibit(regions.two_covariates(result, columns, stage, person))


def _held_values(rule: StageRule, names: list[str], key: str) -> Floats:
    person = regions.typical_person(rule)
    if not names:
        return person
    with st.expander("Set the other covariates", icon=":material/tune:", type="compact"):
        for place, name in enumerate(names[:MOST_HELD]):
            if place % 3 == 0:
                row = st.columns(3)
            index, label = rule.encoder.names.index(name), text.literal(rule.encoder.titled(name))
            column, own = rule.encoder.inputs[index], f"held {key} {name}"
            values = sorted({*Axis.of(column, 20).values.tolist(), float(person[index])})
            start = values.index(person[index])
            person[index] = row[place % 3].selectbox(label, values, start, column.show, key=own)
    return person


def what_it_rests_on(result: Fit, stage: int) -> None:
    found, titled = drivers(visit(), result, stage), result.rule.stage(stage).encoder.titled
    if found.share.any():
        _unproven(result)
        widgets.exhibit(effects.drivers(found.assign(covariate=found.covariate.map(titled))))
    else:
        text.say("This rule expects the same benefit for everyone, whatever their covariates.")
    if members := effects.members(result.rule.stage(stage).model):
        widgets.exhibit(members)
    if (terms := coefficients(visit(), result, stage)) is not None:
        text.heading("Coefficients")
        text.aside(
            "The reference arm's, then each other arm's difference from them, per unit of the "
            "covariate and with 95% intervals. With a logit link they are in log odds."
        )
        terms = terms.assign(term=terms.term.map(titled))
        widgets.table(terms.rename(columns=str.capitalize).rename(columns={"Se": "SE"}))
