"""`fit` as Python users meet it: the typed `Fit`, joined with its words from `report`."""

from dataclasses import fields
from functools import cached_property
from typing import Any

import msgspec
import numpy as np

from otr_core.analysis.fit import Fit
from otr_core.analysis.fitting import run, separate
from otr_core.basics.run import Progress
from otr_core.evidence.diagnostics import Diagnostics
from otr_core.evidence.ratios import ratios
from otr_core.report.diagnostics import Diagnosis, diagnose
from otr_core.steps.running import Tables


class WordedDiagnostics(Diagnostics):
    @property
    def all(self) -> tuple[Diagnosis, ...]:
        return diagnose(self)


class Result(Fit):
    @classmethod
    def of(cls, fit: Fit) -> "Result":
        return cls(*_values(fit))

    @cached_property
    def diagnostics(self) -> tuple[WordedDiagnostics, ...]:
        return tuple(WordedDiagnostics(*_values(found)) for found in super().diagnostics)

    @property
    def checks(self) -> tuple[WordedDiagnostics, ...]:
        """Per stage, the tables behind `summary()["checks"]`."""
        return self.diagnostics

    def summary(self) -> dict[str, Any]:
        """Everything in JSON-ready form; docs/reference.md lists the keys."""
        study, scale, verdict = self.study, self.rule.scale, self.rule.verdict
        means, reference = self.arm_means(), self.reference
        tested = ["verdict", "causal", "best_arm", "rule", "current", "gain_over_best_arm"]
        tested += ["gain_over_current", "values", "gains", "detectable_gain"]
        tested += ["advice", "evidence", "benefit_varies", "more_people"]
        by_term = self.adjustment.by_term
        summary = {
            "rows": {
                "read": len(study.table),
                "used": len(study),
                "missing_outcome": int(np.isnan(study.outcome.values).sum()),
                "held_out": verdict.held_out if verdict else 0,
            },
            "outcome": scale.name,
            "better": study.spec.better,
            "method": self.rule.method,
            "reference": reference,
            "population": self.adjustment.population,
            "effect_on_treated": {
                label: scale.contrast(effect)
                for label, effect in self.adjustment.effects_on_treated().items()
            },
            "arms": {label: scale.value(mean) for label, mean in means.items()},
            "contrasts": {
                label: scale.contrast(mean - means[reference])
                for label, mean in means.items()
                if label != reference
            },
            "ratios": ratios(study.outcome, means, reference),
            "also": [further.summary(reference) for further in self.further],
            **{key: getattr(verdict, key, None) for key in tested},
            "programs": self.programs.effects() if self.programs else {},
            "terms": [] if by_term is None else by_term.to_dict("records"),
            "shares": self.shares(),
            "stages": [
                {"shares": self.shares(number), "agreement": self.agreement(number)}
                for number in range(1, len(study.stages) + 1)
            ],
            "groups": self.groups and self.groups.summary(),
            "findings": [finding.note for finding in self.findings],
            "checks": [diagnosis for stage in self.checks for diagnosis in stage.all],
            "comparison": self.comparison().to_dict("records"),
        }
        return msgspec.json.decode(msgspec.json.encode(summary, enc_hook=np.generic.item))


def fit(table: Tables, *, progress: Progress | None = None, **settings: Any) -> Result:
    """Learn a rule and test it on held-out people. The settings are the fields of `Spec`.

    `treatment`, `outcome`, `better` and `covariates` are required. `progress(share, message)` is
    called as the work advances, possibly from other threads; raising in it stops the fit.
    `table` may be several, by name, which the steps in `prepare` make into one.
    `outcome_model`, `propensity_model` and `options["base"]` take scikit-learn estimators.
    """
    spec, estimators = separate(settings)
    return Result.of(run(table, spec, progress, estimators=estimators))


def _values(record: Fit | Diagnostics) -> list[Any]:
    return [getattr(record, field.name) for field in fields(record)]
