"""A whole history in one file. docs/reference/traces.md specifies the format."""
