GRAPH_FORMATS = ("onnx", "tensorflow", "openvino")
"""The dialects that say how to spell the nodes and constants that merging and fusion make."""
