"""The hooks for each library. A module here is imported only when the program imports its own."""

LIBRARIES = {
    "onnx": "onnx_proto:hook",
    "onnx_ir": "ir_hooks:hook",
    "onnx_ir.passes.common": "ir_hooks:hook_common_passes",
    "onnxscript.optimizer": "onnxscript_hooks:hook_optimizer",
    "onnxscript.rewriter": "onnxscript_hooks:hook_rewriter",
    "onnxscript.rewriter.ort_fusions": "onnxscript_hooks:hook_fusions",
    "onnxscript.version_converter": "onnxscript_hooks:hook_version_converter",
    "onnx.version_converter": "onnx_native:hook_converter",
    "onnxoptimizer": "onnx_native:hook_onnxoptimizer",
    "onnxruntime": "onnx_native:hook_onnxruntime",
    "onnxsim": "onnx_native:hook_onnxsim",
    "subprocess": "onnx_native:hook_subprocess",
    "fusion_base": "ort_transformers:hook_fusion",
    "onnx_model": "ort_transformers:hook_model",
    "onnxruntime.transformers.fusion_base": "ort_transformers:hook_fusion",
    "onnxruntime.transformers.onnx_model": "ort_transformers:hook_model",
    "onnx_graphsurgeon": "surgeon:hook",
    "onnxslim.third_party.onnx_graphsurgeon": "surgeon:hook",
    "onnxslim.core": "slim:hook",
}
