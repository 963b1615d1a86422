"""A SavedModel's variables. Each has one input that TensorFlow's op lacks: its stored value."""

VARIABLES = ("VarHandleOp", "Variable", "VariableV2")
ASSET = "_asset"
"""This attribute marks a constant that holds the path of an asset."""
UNFILLED = "_entries_in_checkpoint"
"""This one marks a mutable table, which would be empty in a frozen graph."""
