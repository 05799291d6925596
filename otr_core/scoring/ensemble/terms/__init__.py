"""The posterior mean of a sum of lines, curves, steps and their products, under each arm."""

from otr_core.scoring.ensemble.terms.chains import Effort, fit_terms

__all__ = ["Effort", "fit_terms"]
