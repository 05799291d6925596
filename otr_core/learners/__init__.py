"""One function per method, from Scores to a Model."""
