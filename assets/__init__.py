"""Styles, client-side scripts and example models."""
