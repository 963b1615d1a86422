"""The passes of other ONNX tools."""
