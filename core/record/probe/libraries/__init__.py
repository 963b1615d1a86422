"""The hooks for each library. A module here is imported only when the program imports its own."""

LIBRARIES = {
    "onnx": "onnx_proto:hook",
    "fusion_base": "ort_transformers:hook_fusion",
    "onnx_model": "ort_transformers:hook_model",
    "onnxruntime.transformers.fusion_base": "ort_transformers:hook_fusion",
    "onnxruntime.transformers.onnx_model": "ort_transformers:hook_model",
    "onnx_graphsurgeon": "surgeon:hook",
    "onnxslim.third_party.onnx_graphsurgeon": "surgeon:hook",
    "onnxslim.core": "slim:hook",
}
