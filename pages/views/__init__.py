"""Widgets that show something."""
