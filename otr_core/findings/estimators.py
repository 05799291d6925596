"""How a scikit-learn estimator came into a rule."""

from otr_core.findings.base import Finding


class Converted(Finding, frozen=True):
    code = "base_converted"
    severity = "info"
    estimator: str

    @property
    def message(self) -> str:
        return f"The rule holds an exact copy of scikit-learn's {self.estimator}."


class Distilled(Finding, frozen=True):
    code = "base_distilled"
    severity = "info"
    estimator: str
    fidelity: float  # the least R² of a copy against the estimator

    @property
    def message(self) -> str:
        return (
            f"{self.estimator} cannot be saved exactly, so the rule holds curves and trees that "
            f"were fitted to its predictions (R² {self.fidelity:.2f}). The test is of those."
        )
