"""A whole history in one file. docs/traces.md specifies the format."""
