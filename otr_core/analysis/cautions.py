"""The findings that qualify an answer travel in its rule, so that whoever uses it sees them."""

from dataclasses import replace

from msgspec import structs

from otr_core.analysis.fit import Fit
from otr_core.findings.evidence import GroupWorseOff
from otr_core.findings.study import ConstantCovariate, IdCovariate, LeftOut, SparseCovariate

ABOUT_THE_TABLE = (LeftOut, IdCovariate, ConstantCovariate, SparseCovariate)


def with_cautions(fit: Fit) -> Fit:
    found = [*fit.adjustment.findings, *fit.study.findings, *fit.diagnostics[0].control_findings]
    found += fit.harms
    found += [f for f in fit.groups.findings if isinstance(f, GroupWorseOff)] if fit.groups else []
    kept = [f for f in found if f.severity != "info" and not isinstance(f, ABOUT_THE_TABLE)]
    kept.sort(key=lambda finding: finding.severity != "serious")
    notes = dict.fromkeys(finding.shareable().note for finding in kept)
    return replace(fit, rule=structs.replace(fit.rule, cautions=tuple(notes)))
