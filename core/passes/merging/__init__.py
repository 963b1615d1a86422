"""Rules that make one node of a chain of like ones."""
