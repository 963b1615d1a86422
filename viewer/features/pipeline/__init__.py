"""The list of passes: their order, switches and breakpoints."""
