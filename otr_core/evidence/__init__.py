"""What held-out rows say about a rule, and the checks around it."""
