"""Two points of the history as one picture."""
