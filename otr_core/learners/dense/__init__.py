"""Many small effects, and how far to believe the few sharp ones that the outcome models found.

    prior.py    the constants, learned from measured surfaces
    columns.py  the lines and bends along which an effect may vary
    noise.py    the R-loss, with tails drawn in and rows weighted by their precision
    effects.py  the Bayesian regression on that loss

docs/learners.md describes the method.
"""
