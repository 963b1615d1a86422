"""How a pass fares across a model's repeated blocks."""
