"""Tests a rule that already exists, saved or written by hand, on new outcomes."""
