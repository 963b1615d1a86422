"""Where each pass matches."""
