"""Exercises: what a teacher asks of a rule, and the grading of an answer."""
