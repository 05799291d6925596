"""A fitted rule as plain data: how it advises, and how it is saved and exported."""
