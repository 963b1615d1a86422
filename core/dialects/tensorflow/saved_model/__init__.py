"""SavedModels, read without TensorFlow: one signature, with its functions and variables."""
