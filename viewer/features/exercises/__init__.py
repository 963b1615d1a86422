"""The card of an exercise: its task, and how the rule in the editor is doing."""
