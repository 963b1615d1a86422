"""Links, replays and pictures."""
