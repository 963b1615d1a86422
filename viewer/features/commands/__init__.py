"""The menu bar and the command palette."""
