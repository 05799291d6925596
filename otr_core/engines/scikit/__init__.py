"""Fits a scikit-learn estimator, and turns it into plain data.

scikit-learn is slow to import, so this package is imported only where an estimator is used.
"""
