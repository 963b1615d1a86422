"""The passes that only ONNX models have."""
