"""Findings about a study that runs over several terms."""

from otr_core.findings.base import Finding
from otr_core.findings.study import LeftOut


class NoTerm(LeftOut, frozen=True):
    column: str

    @property
    def reason(self) -> str:
        return f"the period “{self.column}” is blank"


class OpenTerm(LeftOut, frozen=True):
    severity = "info"
    column: str

    @property
    def reason(self) -> str:
        return f"nobody with the same “{self.column}” has an outcome yet"


class BeforeChange(LeftOut, frozen=True):
    term: str

    @property
    def reason(self) -> str:
        return f"from before an effect changed, in {self.term}"


class EffectChanged(Finding, frozen=True):
    code = "effect_changed"
    column: str
    program: str
    term: str  # the first with the new effect
    fell: bool
    stopped: bool  # it fell, and no benefit is shown since
    followed_from: str | None  # None where the later terms are too small to learn from

    @property
    def message(self) -> str:
        found = f"The benefit of “{self.program}” {'fell' if self.fell else 'rose'} in {self.term}."
        if self.stopped:
            found += " It has shown none since, so it is no longer advised."
        if self.followed_from is None:
            return f"{found} The later cases are too few to learn from alone, so all are used."
        return f"{found} The rule is learned from {self.followed_from} on."
