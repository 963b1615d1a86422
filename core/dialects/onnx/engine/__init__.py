"""Runs ONNX graphs on onnxruntime, in a child process."""
