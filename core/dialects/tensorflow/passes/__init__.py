"""The passes that only TensorFlow models have."""
