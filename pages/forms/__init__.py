"""Widgets that ask the visitor something."""
