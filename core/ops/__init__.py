"""What each dialect's operations mean: their shapes and their values."""
