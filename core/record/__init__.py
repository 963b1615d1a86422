"""Records the rewrites of a program that knows nothing of passlens."""
