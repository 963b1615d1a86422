"""Step, preview, apply, skip, run, undo and redo."""
