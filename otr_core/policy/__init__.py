"""From Scores to a Rule: stages, support, costs and capacity."""
