"""A model's repeated blocks, and how a pass fares in each."""
