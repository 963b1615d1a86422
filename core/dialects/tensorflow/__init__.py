"""The TensorFlow dialect."""
