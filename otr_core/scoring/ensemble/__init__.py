"""The models behind the default method, which also serve as the built-in nuisance models.

    members.py       the outcome models, and the table sizes that each needs
    problem.py       the rows that one of them is fitted to
    index.py         lines, and curves along a weighted score, under the prior in sparse.py
    terms/           a Bayesian average over thresholds, curves and interactions
    propensities.py  the models of who got which arm: multinomial.py, and terms again
    stacking.py      the members' weights, from their held-out errors

`learners/auto.py` weighs the members again, by their errors in effects. docs/learners.md describes
the method and its sources.
"""
