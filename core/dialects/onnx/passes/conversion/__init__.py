"""ONNX's part in the founding rules."""
