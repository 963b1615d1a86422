"""Rules that let one operation do the work of its neighbours."""

from passlens.core.dialects.onnx.passes.fusion.affine_into_norm import affine_into_norm
from passlens.core.dialects.onnx.passes.fusion.gelu import fuse_gelu
from passlens.core.dialects.onnx.passes.fusion.hard_sigmoid import fuse_hard_sigmoid
from passlens.core.dialects.onnx.passes.fusion.hard_swish import fuse_hard_swish
from passlens.core.dialects.onnx.passes.fusion.layer_norm import fuse_layer_norm
from passlens.core.dialects.onnx.passes.fusion.matmul_add import matmul_add_to_gemm
from passlens.core.dialects.onnx.passes.fusion.pad_into_conv import pad_into_conv
from passlens.core.dialects.onnx.passes.fusion.pad_into_pool import pad_into_pool
from passlens.core.dialects.onnx.passes.fusion.shift_into_conv import shift_into_conv
from passlens.core.dialects.onnx.passes.fusion.transpose_into_gemm import transpose_into_gemm
from passlens.core.passes.fusion.batch_norm import fuse_batch_norm
from passlens.core.passes.fusion.bias import fuse_bias
from passlens.core.passes.fusion.scale import fuse_scale
from passlens.core.passes.fusion.scale_into_weights import scale_into_weights
from passlens.core.rewrite.passes import Pass

# Activations and normalisations come first, before a layer takes a piece of their arithmetic.
FUSION: tuple[Pass, ...] = (
    fuse_hard_swish,
    fuse_hard_sigmoid,
    fuse_gelu,
    fuse_layer_norm,
    pad_into_conv,
    pad_into_pool,
    matmul_add_to_gemm,
    transpose_into_gemm,
    fuse_batch_norm,
    fuse_scale,
    fuse_bias,
    affine_into_norm,
    shift_into_conv,
    scale_into_weights,
)
