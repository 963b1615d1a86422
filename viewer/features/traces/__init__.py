"""Notes, traces and autosaves."""
