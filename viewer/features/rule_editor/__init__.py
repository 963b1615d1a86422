"""The dock in which a pattern or a rule is typed."""
