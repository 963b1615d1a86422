"""A visual debugger for neural-network graph rewrites."""
