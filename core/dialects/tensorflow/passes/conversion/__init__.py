"""The founding rules for TensorFlow, and their neighbours in the order."""
