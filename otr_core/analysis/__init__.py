"""The whole path from a table to a rule with its evidence."""
