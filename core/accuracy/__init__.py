"""Finds the nodes at which a quantised or float16 model loses accuracy."""
