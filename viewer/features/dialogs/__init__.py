"""Dialogs, messages and the theme."""
