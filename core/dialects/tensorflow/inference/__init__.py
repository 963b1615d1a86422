"""The shapes and values of TensorFlow's operations, worked out without TensorFlow."""
