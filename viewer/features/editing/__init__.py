"""Edits by hand, and rules made from a selection."""
