"""The posterior mean of a sum of lines, curves, steps and their products, under each arm.

    columns.py    a term's record, and its column of the design
    prior.py      how many terms to expect, and how large
    proposals.py  new and altered terms
    posterior.py  the coefficients, as terms come and go
    walk.py       the compiled reversible-jump walk
    starts.py     the terms that it is handed
    chains.py     several walks, averaged

Numba does not notice a change in one of these files from the others: after editing, delete this
folder's `__pycache__`.
"""

from otr_core.scoring.ensemble.terms.chains import Effort, fit_terms

__all__ = ["Effort", "fit_terms"]
