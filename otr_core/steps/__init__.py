"""From raw exports to the table of a study, by steps that a rule keeps and replays."""
