"""A recorded program: its source, how it ended, and the attempts of its passes."""
