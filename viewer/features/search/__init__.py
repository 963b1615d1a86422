"""Finding a node."""
