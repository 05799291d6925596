"""A fitted rule: everything needed to advise, and no training rows."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from msgspec import Struct
from msgspec.structs import replace

from otr_core.basics import saving
from otr_core.basics.errors import InputError
from otr_core.basics.spec import Label, Spec
from otr_core.basics.steps import Step
from otr_core.findings import Note
from otr_core.findings.harms import AdviceHarms
from otr_core.findings.words import listed
from otr_core.rules import advice, file
from otr_core.rules.calls import program_calls
from otr_core.rules.checks import require
from otr_core.rules.model import Model
from otr_core.rules.offer import Offer
from otr_core.rules.outcome import Scale
from otr_core.rules.short_tree import ShortTree
from otr_core.rules.sketch import Sketch
from otr_core.rules.stage import Calibration, StageRule
from otr_core.rules.verdict import Verdict
from otr_core.steps.replay import ALL_PERIODS, LATEST_PERIOD, people_to_advise
from otr_core.steps.running import Tables

if TYPE_CHECKING:
    from otr_core.rules.allocation import Allocation


class FurtherModel(Struct, frozen=True, eq=False):
    """An outcome that is shown beside the advice, and has no say in it."""

    scale: Scale
    model: Model  # of the first stage's inputs


class FittedRule(Struct, frozen=True, eq=False):
    """`people` is a DataFrame with the rule's columns, in any order and among any others, or
    the raw tables from which its steps make them.

    A person with a cell that cannot be read gets a flag and no advice; the others get theirs.
    """

    stages: tuple[StageRule, ...]
    scale: Scale
    method: str
    rows: int  # how many people it was learned from
    release: str  # of OTR Advisor
    verdict: Verdict | None = None  # absent when fitted with evaluate=False
    cautions: tuple[Note, ...] = ()
    question: Spec | None = None  # the settings that a check on new outcomes starts from
    short_trees: dict[int, ShortTree] = {}  # for each stage number that is no tree or formula
    sketch: Sketch | None = None  # lets a check notice the people that it was learned from
    further: tuple[FurtherModel, ...] = ()
    program_lines: dict[str, Calibration] = {}  # of having each program over not having it

    def stage(self, number: int = 1) -> StageRule:
        if number not in range(1, len(self.stages) + 1):
            raise InputError(f"There is no stage {number}: this rule has {len(self.stages)}.")
        return self.stages[int(number) - 1]

    @property
    def headline(self) -> str:
        if self.method == "single_arm" and all(c.severity != "serious" for c in self.cautions):
            return "One choice for everyone, without personalizing"
        found = self.verdict.headline if self.verdict else "Not tested on held-out people"
        return f"{found}; the advice is worse for {listed(self.harms)}" if self.harms else found

    @property
    def harms(self) -> list[str]:
        """The further outcomes on which the advice was shown to do worse than a single arm."""
        return [n for c in self.cautions if c.code == AdviceHarms.code for n in c.columns]

    @property
    def steps(self) -> tuple[Step, ...]:
        return self.question.prepare if self.question else ()

    def prepare(self, people: Tables, stage: int = 1, period: str = ALL_PERIODS) -> pd.DataFrame:
        """The rows that get advice: raw tables after the steps that the stage's inputs need.

        Where the steps run over terms, `period` picks one by its label, or the "latest".
        """
        return people_to_advise(self.steps, people, self.stage(stage).encoder.names, period).frame

    def recommend(self, people: Tables, stage: int = 1) -> pd.DataFrame:
        """Per person: the verdict, the recommended arm, its lead, each arm's result, and flags."""
        return advice.recommendations(
            self.stage(stage), self.scale, self.headline, self.prepare(people, stage)
        )

    def expected(self, people: Tables, stage: int = 1) -> pd.DataFrame:
        """A column per arm: the expected outcome, on its own scale."""
        return advice.expectations(self.stage(stage), self.scale, self.prepare(people, stage))

    def effects(self, people: Tables, stage: int = 1) -> pd.DataFrame:
        """A column per arm: the expected outcome minus the reference arm's."""
        expected = self.expected(people, stage)
        return expected - expected.to_numpy()[:, [self.stage(stage).reference]]

    def options(self, person: pd.DataFrame, stage: int = 1) -> pd.DataFrame:
        """For one person, a row per arm: its result, and the recommended arm's lead over it."""
        if len(person := self.prepare(person, stage)) != 1:
            raise InputError(f"The options are for one person; this table has {len(person)}.")
        rule = self.stage(stage)
        return advice.options(rule, self.scale, advice.read_cohort(rule.encoder, person).values)

    def calls(self, people: Tables, stage: int = 1) -> pd.DataFrame:
        """A column per program, if the arms combine some: whether each person should have it."""
        return program_calls(self.stage(stage), self.program_lines, self.prepare(people, stage))

    def allocate(
        self,
        people: Tables,
        seats: Mapping[Label, int] | None = None,
        stage: int = 1,
        **terms: Any,
    ) -> pd.DataFrame:
        """Fill hard numbers of seats, by program or arm, for the most total benefit.

        Per person: the arm, their place on the waiting lists, and their chance of each arm. The
        `terms` are `money`, `budget`, `most_programs`, `group`, `least_share`, `lottery`, `seed`.
        """
        return self.allocation(people, Offer(dict(seats or {}), **terms), stage).table

    def allocation(self, people: Tables, offer: Offer, stage: int = 1) -> "Allocation":
        from otr_core.rules.allocation import allocation  # SciPy's solvers are slow to import

        # Seats are for one term, and raw files hold earlier ones.
        period = LATEST_PERIOD if isinstance(people, Mapping) else ALL_PERIODS
        cohort = self.prepare(people, stage, period)
        return allocation(
            self.stage(stage), self.scale, self.headline, self.question, cohort, offer
        )

    def short_tree(self) -> Self:
        """The rule with a short tree in place of each stage that is no tree or formula."""
        if not self.short_trees:
            return self
        stages = tuple(
            self.short_trees[number].in_place_of(stage) if number in self.short_trees else stage
            for number, stage in enumerate(self.stages, 1)
        )
        notes = (Note("short_tree", "warning", text) for text in self.short_tree_losses())
        # The full rule's proof is not the tree's, though a warning holds for both.
        verdict = self.verdict
        proven = verdict is not None and (
            verdict.verdict == "personalize" or verdict.advice == "personalize"
        )
        return replace(
            self,
            stages=stages,
            method="short_tree",
            verdict=None if proven else self.verdict,
            cautions=(*self.cautions, *notes),
            short_trees={},
            program_lines={},
        )

    def short_tree_losses(self) -> list[str]:
        return [
            (f"Decision {number}: " if len(self.stages) > 1 else "") + sentence
            for number, short in self.short_trees.items()
            for sentence in (short.in_words(self.scale), *short.disagreements(self.stage(number)))
        ]

    @classmethod
    def from_bytes(cls, data: bytes, name: str = "The rule file") -> Self:
        rule = file.decode(data, cls, name)
        try:
            with np.errstate(all="ignore"):
                rule.check()
        except ValueError as error:
            raise file.damaged(name, error) from None
        return rule

    def to_bytes(self) -> bytes:
        # A release that reads only version 1 would overlook a lead, and give other advice.
        has_lead = any(stage.model.lead is not None for stage in self.stages)
        data = file.encode(self, version=2 if has_lead else 1)
        self.from_bytes(data, "This rule")  # better refused now than unreadable later
        return data

    def save(self, path: str | Path, overwrite: bool = False) -> None:
        """Write the rule file, whole or not at all."""
        saving.write(Path(path), self.to_bytes(), overwrite)

    def check(self) -> None:
        """Raise ValueError unless advising is safe."""
        require(self.stages, "it has no stage")
        conditions = sum(len(bar.when) for stage in self.stages for bar in stage.bars)
        require(conditions <= 2000, "it has too many conditions")
        require(self.scale.factor != 0, "the outcome has no direction")
        if self.verdict is not None:
            compared = self.verdict.gains.keys()
            whole = self.verdict.best_arm in compared and compared == self.verdict.values.keys()
            require(whole, "the verdict lacks an arm")
        for stage in self.stages:
            stage.check()
        if self.sketch is not None:
            self.sketch.check()
        for further in self.further:
            require(further.model.arms == len(self.stages[0].arms), "an outcome lacks an arm")
            further.model.check(len(self.stages[0].encoder.inputs))
        for line in self.program_lines.values():
            shapes = line.centre.shape, line.level.shape, line.slope.shape, line.reach.shape
            require(shapes == ((2, 2), (2, 2), (2, 2), (3, 2, 2)), "a program lacks its line")
        for number, short in self.short_trees.items():
            require(short.model.tree is not None, "a short tree is no tree")
            short.in_place_of(self.stage(number)).check()
