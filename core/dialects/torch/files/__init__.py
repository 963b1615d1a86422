"""Exported programs, read and written without torch. No pickle or expression is ever run."""
