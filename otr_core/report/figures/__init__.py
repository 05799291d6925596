"""Plotly figures. Each is drawn from aggregates, so none holds an individual's values."""
