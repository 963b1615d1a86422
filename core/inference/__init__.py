"""The cache of shapes and values, and what each dialect's inference gives it."""
