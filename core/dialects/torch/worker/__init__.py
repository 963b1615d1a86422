"""Runs in a child process, by path, perhaps in the user's Python. It imports nothing of ours."""
