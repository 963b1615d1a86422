"""TensorFlow's own optimisers as passes."""
