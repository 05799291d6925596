"""The checks that support the verdict: for each, its tables, one sentence and what to do next."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from msgspec import Struct

from otr_core.analysis.groundwork import Groundwork
from otr_core.basics.arrays import one_hot
from otr_core.basics.estimate import Interval
from otr_core.evidence import overlap, sensitivity
from otr_core.evidence.comparators import Fixed
from otr_core.evidence.held_out import HeldOut
from otr_core.evidence.ranking import Ranking
from otr_core.evidence.subgroups import risk_quarters, subgroup_effects
from otr_core.rules.verdict import Verdict
from otr_core.scoring.scores import Scores
from otr_core.tables.groups import grouping
from otr_core.tables.source import Source
from otr_core.tables.study import Stage, Study

WELL_BALANCED = 0.1  # standard deviations
NO_ACTION = "Nothing to do."


class Check(Struct, frozen=True):
    code: Literal["overlap", "balance", "ranking", "subgroups", "confounding"]
    stage: int
    title: str
    status: Literal["good", "neutral", "caution", "failed"]
    sentence: str
    next_step: str
    figures: list[dict[str, Any]]  # the rows of its table


@dataclass(frozen=True, eq=False)
class Checks:
    """Those of one stage."""

    groundwork: Groundwork
    index: int
    scores: Scores
    held: HeldOut | None
    verdict: Verdict | None
    fixed: dict[str, Fixed]

    @property
    def study(self) -> Study:
        return self.groundwork.whole.study

    @property
    def stage(self) -> Stage:
        return self.study.stages[self.index]

    @property
    def others(self) -> list[int]:
        return [arm for arm in range(len(self.stage.arms)) if arm != self.stage.reference]

    def chance_histogram(self) -> pd.DataFrame:
        return overlap.chance_histogram(self.groundwork.whole, self.index)

    @cached_property
    def balance(self) -> pd.DataFrame:
        return overlap.balance(self.groundwork.whole, self.index)

    def ranking(self, arm: int, over: int) -> Ranking | None:
        if self.held is None or not len((advised := self.held.stages[self.index]).row):
            return None
        units = self.study.units.take(advised.row)
        return Ranking.of(advised, units, self.study.outcome.scale, arm, over)

    def subgroups(self, column: str | None = None) -> pd.DataFrame:
        """Benefit by the groups of any column, or else by quarter of baseline risk."""
        study, groups = self.study, risk_quarters(self.scores, self.stage.reference)
        if column is not None:
            source = Source.of(study.table, study.spec, self.scores.units.row)
            groups = grouping(*source.input(column, keep_rare=True))
        tables = 1 + len({*study.spec.subgroups, column} - {None})
        return subgroup_effects(self.scores, self.stage, study.outcome.scale, groups, tables)

    @cached_property
    def covariate_strengths(self) -> pd.DataFrame:
        names = self.stage.encoder.names[: self.stage.covariates]
        return sensitivity.covariate_strengths(self.scores, names)

    @cached_property
    def robustness(self) -> pd.DataFrame:
        """For each contrast and the rule's gain: the robustness value of the estimate, and of the
        interval's end nearest to 0."""
        scores, stage, scale = self.scores, self.stage, self.study.outcome.scale
        identity, claims = np.eye(scores.arms), []

        def add(claim: str, found: Interval, bias_scale: float) -> None:
            sizes = abs(found.estimate), max(found.low, -found.high, 0)
            unit = abs(scale.factor) * bias_scale or np.inf
            values = [sensitivity.robustness_value(size / unit) for size in sizes]
            claims.append((claim, found.estimate, *values))

        for arm in self.others:
            contrast = identity[arm] - identity[stage.reference]
            found = scale.contrast(scores.units.mean(scores.doubly_robust @ contrast))
            label = f"{stage.arms[arm]} against {stage.arms[stage.reference]}"
            add(label, found, sensitivity.bias_scale(scores, contrast))
        if self.held and self.verdict and len(self.study.stages) == 1:
            advised, best = self.held.stages[0], self.fixed[self.verdict.best_arm].arms[0]
            contrast = one_hot(advised.chosen, scores.arms) - identity[best]
            bias_scale = sensitivity.bias_scale(scores, contrast, advised.row)
            add(
                f"The rule against {self.verdict.best_arm}",
                self.verdict.gain_over_best_arm,
                bias_scale,
            )
        return pd.DataFrame(
            claims, columns=["claim", "estimate", "robustness_value", "to_lose_proof"]
        )

    @cached_property
    def all(self) -> tuple[Check, ...]:
        made = [
            self._overlap(),
            self._balance(),
            self._ranking(),
            self._subgroups(),
            self._confounding(),
        ]
        return tuple(check for check in made if check is not None)

    def _check(
        self, code: Any, title: str, status: Any, texts: tuple[str, str], table: pd.DataFrame
    ) -> Check:
        return Check(code, self.index + 1, title, status, *texts, table.to_dict("records"))

    def _overlap(self) -> Check:
        found = self.groundwork.overlap[self.index]
        problem = next((f for f in found.findings if f.severity != "info"), None)
        status, texts = "good", ("People of every kind got each of the arms.", NO_ACTION)
        if problem:
            remedy = (
                "Keep only the people who could have had any arm (a row filter), and fit again."
            )
            status, texts = "failed" if found.fails else "caution", (problem.message, remedy)
        return self._check(
            "overlap",
            "Did similar people get different arms?",
            status,
            texts,
            found.arms.reset_index(),
        )

    def _balance(self) -> Check | None:
        if self.balance.empty:
            return None
        worst = self.balance.loc[self.balance.after.idxmax()]
        sizes = self.groundwork.overlap[self.index].arms.effective_size
        comparisons = len(self.balance) * len(sizes) ** 2
        by_chance = np.sqrt(2 * np.log(10 * comparisons) * 2 / sizes.min())
        gap = f"the widest gap is {worst.after:.2f} standard deviations, in “{worst.covariate}”"
        status, texts = "good", (f"The arms are alike after weighting: {gap}.", NO_ACTION)
        if worst.after > by_chance and worst.after > WELL_BALANCED:
            remedy = (
                "The result leans on the outcome model here. Check the overlap, and this covariate."
            )
            status, texts = "caution", (f"The arms still differ after weighting: {gap}.", remedy)
        elif worst.after > WELL_BALANCED:
            texts = (f"The arms differ no more than chance explains: {gap}.", NO_ACTION)
        return self._check(
            "balance", "Are the arms alike after adjusting?", status, texts, self.balance
        )

    def _ranking(self) -> Check | None:
        rows: list[dict[str, Any]] = []
        for arm in self.others:
            if (ranking := self.ranking(arm, self.stage.reference)) is None:
                return None
            areas = {t: ranking.scale.gain(ranking.area(t)).estimate for t in ("autoc", "qini")}
            p_value = min(ranking.p_value() * len(self.others), 1.0)
            rows.append({"arm": self.stage.arms[arm], **areas, "p_value": p_value})
        best = min(rows, key=lambda row: row["p_value"])
        pair = f"“{best['arm']}” over “{self.stage.arms[self.stage.reference]}”"
        shown = "p < 0.001" if best["p_value"] < 0.001 else f"p = {best['p_value']:.3f}"
        status, texts = (
            "neutral",
            (
                f"The rule could not tell who benefits more than others ({shown}).",
                "Effects may still differ; showing it would take more people or other covariates.",
            ),
        )
        if best["p_value"] < 0.05:
            status, texts = (
                "good",
                (
                    f"Those predicted to gain more from {pair} did gain more ({shown}).",
                    "Follow the verdict: effects can differ while one arm stays best for everyone.",
                ),
            )
        return self._check(
            "ranking", "Do effects differ between people?", status, texts, pd.DataFrame(rows)
        )

    def _subgroups(self) -> Check:
        tables = {"baseline risk": self.subgroups()}
        tables |= {f"“{name}”": self.subgroups(name) for name in self.study.spec.subgroups}
        differing = [name for name, table in tables.items() if table.differs.any()]
        texts = (f"No benefit differs clearly by {' or '.join(tables)}.", NO_ACTION)
        if differing:
            texts = (
                f"A benefit differs by {' and '.join(differing)}, by more than chance.",
                "See whether the best arm changes between groups, or only its lead.",
            )
        rows = pd.concat([table.assign(by=name.strip("“”")) for name, table in tables.items()])
        return self._check("subgroups", "Does the benefit differ by group?", "neutral", texts, rows)

    def _confounding(self) -> Check | None:
        if self.stage.randomized:
            return None
        proven, strengths = (
            self.robustness[self.robustness.to_lose_proof > 0],
            self.covariate_strengths,
        )
        status, texts = (
            "neutral",
            (
                "No difference is proven, but something unmeasured could be hiding one.",
                "If the arms were assigned at random, say so among the settings.",
            ),
        )
        if len(proven):
            weakest = proven.loc[proven.robustness_value.idxmin()]
            sentence = (
                f"To erase “{weakest.claim}”, something unmeasured would have to explain "
                f"{weakest.robustness_value:.1%} of what is left of both treatment and outcome"
            )
            if len(strengths):
                top = strengths.iloc[0]
                sentence += (
                    f"; the strongest covariate, “{top.covariate}”, rates {top.strength:.1%}"
                )
            fragile = len(strengths) == 0 or strengths.strength.iloc[0] >= weakest.robustness_value
            remedy = "Ask those who chose the treatments what they knew that is not in the table."
            status, texts = "caution" if fragile else "good", (f"{sentence}.", remedy)
        return self._check(
            "confounding", "Could something unmeasured explain it?", status, texts, self.robustness
        )
