"""The hooks for each library. A module here is imported only when the program imports its own."""

LIBRARIES = {
    "onnx": "onnx_proto:hook",
}
