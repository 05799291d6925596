"""State and widgets that several pages use."""
