"""Cells as people type them, turned into numbers, labels and dates."""
