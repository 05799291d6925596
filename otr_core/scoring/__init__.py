"""Outcome types, cross-fitted nuisance models and doubly robust scores."""
