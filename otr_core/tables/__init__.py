"""From a file to a Study."""
