"""Watching shapes and values being inferred."""
