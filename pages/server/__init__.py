"""What runs around the pages: who may come in, and what happens at the start."""
