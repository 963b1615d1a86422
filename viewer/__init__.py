"""The page and the commands."""
