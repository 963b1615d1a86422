"""Rules that work out ahead of time what does not depend on the data."""
