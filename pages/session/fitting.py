"""The fit as a background job, and the costlier things that are worked out from its result."""

import pandas as pd

from otr_core.analysis.fit import Fit
from otr_core.analysis.fitting import run
from otr_core.analysis.restoring import Restored, restore
from otr_core.basics.errors import InputError
from otr_core.basics.spec import Spec
from otr_core.evidence.drivers import benefit_drivers
from otr_core.report.benefit import by_threshold, can_compare
from otr_core.report.blocks import Block
from otr_core.report.diagnostics import Diagnosis, diagnose
from otr_core.report.figures import diagnostics, gallery, value
from otr_core.report.figures.theme import Exhibit
from otr_core.rules.rule import Rule
from pages.session.job import Progress
from pages.session.project import Project

FITTING_SHARE = 0.9  # of the progress bar
QUICK_RISK_ROWS = 15_000  # up to which the baseline risk can wait until it is looked at


def start_fit(visit: Project, table: pd.DataFrame, spec: Spec, is_reopening: bool = False) -> None:
    """The project changes only once the fit has succeeded. Then it takes `spec` as its settings,
    unless the user has changed them meanwhile.

    A project that is reopened is fitted only if it has no saved results that suit its table.
    """
    name, before = visit.table_name, visit.spec
    saved, kept = visit.rule if is_reopening else None, visit.saved_results

    def work(progress: Progress) -> None:
        result: Fit | None = None
        if saved and kept:
            progress(0, "Opening the saved results")
            result = restore(table, spec, saved, kept)
        if result is None:
            lender = None if isinstance(visit.result, Restored) else visit.result
            result = run(
                table, spec, lambda done, step: progress(FITTING_SHARE * done, step), lender
            )
        _prepare(visit, result, progress)
        progress(1, "Done")  # the last chance to cancel
        if not is_reopening and spec != before == visit.spec and visit.table is table:
            visit.load_spec(spec)
        visit.keep(result, name)
        if saved and saved is not result.rule and not _advises_alike(saved, result):
            visit.rule, visit.rule_name = saved, f"{name} (as saved)"
            raise InputError(
                "Worked out again, these results give some people other advice than when the "
                "project was saved. The saved rule stays in use on the Recommend page."
            )

    visit.start("fit", work)


def _advises_alike(saved: Rule, result: Fit) -> bool:
    """Another release, or other libraries, may learn another rule from the same table."""
    if [s.encoder.names for s in saved.stages] != [s.encoder.names for s in result.rule.stages]:
        return False
    return all(
        (saved.stage(stage).decide(result.people(stage)).arm == decided.arm).all()
        for stage, decided in enumerate(result.decisions, 1)
    )


def _prepare(visit: Project, result: Fit, progress: Progress) -> None:
    """Go through the rows now, behind the progress bar, so that each page opens at once."""

    def report() -> None:
        progress(FITTING_SHARE, "Preparing the pictures")

    verdict_exhibits(visit, result)
    if len(result.study) > QUICK_RISK_ROWS and can_compare(result):
        report()
        _ = result.benefit.by_risk, result.benefit.at_horizon
        thresholds(visit, result)
    for stage, made in enumerate(result.diagnostics, 1):
        report()
        drivers(visit, result, stage)
        coefficients(visit, result, stage)
        if tree := result.trees[stage - 1]:
            _ = tree.leaves
        for diagnosis in diagnose(made):
            report()
            if diagnosis.code == "ranking":
                ranking_exhibits(visit, result, stage, made.clearest_pair)
            else:
                diagnosis_exhibits(visit, result, diagnosis)


def verdict_exhibits(visit: Project, result: Fit) -> dict[str, Exhibit | None]:
    def draw() -> dict[str, Exhibit | None]:
        return {
            "arms": value.arms(result),
            "survival": value.survival(result),
            "budget": value.budget(result),
            "comparison": value.comparison(result),
        }

    return visit.remember("verdict exhibits", result, None, draw)


def thresholds(visit: Project, result: Fit) -> list[Block]:
    return visit.remember("thresholds", result, None, lambda: list(by_threshold(result, False)))


def drivers(visit: Project, result: Fit, stage: int) -> pd.DataFrame:
    def weigh() -> pd.DataFrame:
        weight = result.scores[stage - 1].units.weight
        return benefit_drivers(result.rule.stage(stage), result.people(stage), weight)

    return visit.remember(f"drivers {stage}", result, None, weigh)


def coefficients(visit: Project, result: Fit, stage: int) -> pd.DataFrame | None:
    return visit.remember(f"coefficients {stage}", result, None, lambda: result.coefficients(stage))


def diagnosis_exhibits(visit: Project, result: Fit, diagnosis: Diagnosis) -> list[Exhibit]:
    name = f"diagnosis {diagnosis.code} {diagnosis.stage}"
    return visit.remember(name, result, None, lambda: list(gallery.of_diagnosis(result, diagnosis)))


def ranking_exhibits(
    visit: Project, result: Fit, stage: int, pair: tuple[int, int]
) -> dict[str, Exhibit]:
    def draw() -> dict[str, Exhibit]:
        ranking = result.diagnostics[stage - 1].ranking(*pair)
        assert ranking is not None  # else there would be no such diagnosis
        curve = ranking.curve()
        return {
            "By quarter": diagnostics.ranking_groups(ranking.groups(), ranking),
            "Targeting curve": diagnostics.ranking_curve(curve, ranking),
            "Qini curve": diagnostics.ranking_curve(curve, ranking, qini=True),
        }

    return visit.remember(f"ranking {stage} {pair}", result, None, draw)
