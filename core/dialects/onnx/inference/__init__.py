"""What ONNX's operators mean. Passes import `operands`, so nothing here may import onnx."""
