"""The app's pages, a thin script each. What they share is in `shared`."""
