"""Checks that rewrites keep the numbers."""
