"""Folds, focus mode and op counts, for large models."""
