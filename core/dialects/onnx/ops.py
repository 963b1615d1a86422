"""The traits of ONNX's ops, and its vetoes on the shared passes."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from passlens.core.dialects.onnx.passes.conversion.forms import OnnxConversion
from passlens.core.dialects.onnx.passes.folding.half_precision import require_single_rounding
from passlens.core.dialects.onnx.passes.folding.size_ops import SIZE_OPS
from passlens.core.dialects.onnx.passes.folding.untaken import require_no_failure_ahead
from passlens.core.dialects.onnx.passes.fusable import (
    require_not_fusable,
    require_sizes_not_fusable,
)
from passlens.core.dialects.onnx.passes.fusion.layer import OnnxFusion
from passlens.core.dialects.onnx.passes.guards import is_training_dropout
from passlens.core.dialects.onnx.passes.merging.reshaping import OnnxReshaping
from passlens.core.dialects.traits import OpDefinition, Operand, OpSet, Trait, has
from passlens.core.graph import Array
from passlens.core.rewrite import NodeView, ValueView, require

_TABLE: dict[str, OpDefinition | Trait] = {
    "Initializer Constant": Trait.CONSTANT,
    "ConstantOfShape": Trait.FILL,
    "Identity": Trait.IDENTITY,
    "Cast": Trait.CAST,
    "Reshape Flatten Squeeze Unsqueeze": Trait.RESHAPE,
    "Transpose": OpDefinition(Trait.TRANSPOSE, order=Operand(attr="perm")),
    "Slice": OpDefinition(
        Trait.SLICE, starts=Operand(1, "starts"), ends=Operand(2, "ends"), steps=Operand(4)
    ),
    "Expand": Trait.BROADCAST,
    "Tile": OpDefinition(Trait.TILE, repeats=Operand(1)),
    "Pad": OpDefinition(Trait.PAD, pads=(Operand(1, "pads"),)),
    "Concat": OpDefinition(Trait.CONCAT, axis=Operand(attr="axis", default=(1,))),
    "Split": OpDefinition(Trait.SPLIT, parts=Operand(attr="num_outputs")),
    "Resize Upsample": Trait.RESIZE,
    "Add": Trait.ADD,
    "Sub": Trait.SUBTRACT,
    "Mul": Trait.MULTIPLY,
    "Div": Trait.DIVIDE,
    "Pow": Trait.POWER,
    "Conv ConvTranspose": Trait.CONVOLUTION | Trait.TAKES_BIAS,
    "Gemm": Trait.MATMUL | Trait.TAKES_BIAS,
    "MatMul": Trait.MATMUL,
    "BatchNormalization": Trait.BATCH_NORM,
    " ".join(SIZE_OPS): Trait.SIZES,
    """Abs Acos Acosh Add And Asin Asinh Atan Atanh Cast Ceil Celu Clip Cos Cosh Div Elu Equal
    Erf Exp Floor Gelu Greater GreaterOrEqual HardSigmoid HardSwish IsInf IsNaN LeakyRelu
    Less LessOrEqual Log Max Mean Min Mish Mod Mul Neg Not Or Pow PRelu Reciprocal Relu
    Round Selu Shrink Sigmoid Sign Sin Sinh Softplus Softsign Sqrt Sub Sum Swish Tan Tanh
    ThresholdedRelu Where Xor""": Trait.PER_ELEMENT,
    "Reciprocal": Trait.SEES_SIGN,
    "Div Mul Neg Sqrt Tanh": Trait.KEEPS_SIGN,
    "Add And Equal Mul Or Xor": Trait.COMMUTATIVE,
    "Abs Add Clip Div Max Min Mul Neg Relu Sub": Trait.ELEMENTWISE,
    "Ceil Floor Mod Range Round Sign Equal Greater GreaterOrEqual Less LessOrEqual": Trait.STEPPED,
    """Cast Concat Expand Flatten Gather Identity Reshape Slice Split Squeeze Tile Transpose
    Unsqueeze Where""": Trait.MOVES,
    "DequantizeLinear DynamicQuantizeLinear QuantizeLinear": Trait.QUANTISES,
}
_RANDOM = frozenset(
    {"Bernoulli", "Multinomial", "RandomNormal", "RandomNormalLike", "RandomUniform"}
    | {"RandomUniformLike"}
)
_WITH_BODIES = frozenset({"If", "Loop", "Scan", "SequenceMap"})
_ARITHMETIC = Trait.ADD | Trait.SUBTRACT | Trait.MULTIPLY | Trait.DIVIDE
_IN_FUSED_PATTERNS = _ARITHMETIC | Trait.RESHAPE | Trait.BROADCAST | Trait.TILE


class OnnxOps(OpSet):
    copies_outputs = True
    computes_exactly = True
    zero_copies_size = True
    conversion = OnnxConversion()
    fusion = OnnxFusion()
    reshaping = OnnxReshaping()

    def is_pure(self, node: NodeView) -> bool:
        """Nearly every standard op is, so the exceptions are listed instead."""
        import onnx

        if node.op in _RANDOM or node.op in _WITH_BODIES:
            return False
        if node.op == "Dropout":
            return not is_training_dropout(node)
        return not node.record.domain and onnx.defs.has(node.op)

    def broadcasts_plainly(self, node: NodeView) -> bool:
        require(node.graph.opset >= 7, "broadcasting has other rules before opset 7")
        return True

    def is_commutative(self, node: NodeView) -> bool:
        return super().is_commutative(node) and node.graph.opset >= 7

    def outputs_given(self, node: NodeView) -> tuple[bool, ...]:
        return tuple(bool(output.name) for output in node.record.outputs)

    def filled_with(self, node: NodeView) -> Array:
        fill = node.attr("value")
        return np.zeros(1, np.float32) if fill is None else np.asarray(fill.array)

    def compute(self, node: NodeView) -> Sequence[Array | None]:
        from passlens.core.dialects.onnx.inference.folding import compute

        return compute(node.call, [output.fact for output in node.outputs])

    def check_bypass(self, node: NodeView, source: ValueView) -> None:
        if has(node, _ARITHMETIC):
            require(node.graph.opset >= 7, "broadcasting has other rules before opset 7")
        elif node.op == "Tile" and node.graph.opset < 6:
            require(source.shape == node.output.shape, "it has other inputs before opset 6")
        elif node.op == "Cast" and str(source.dtype) == "float8_e5m2":
            require(not node.attr("saturate", 1), "it saturates, which makes infinities finite")
        if has(node, _IN_FUSED_PATTERNS):
            require_not_fusable(node)

    def check_copy(self, value: ValueView) -> None:
        require(
            value.producer.graph.opset >= 16 or not value.fact.container,
            f'"{value.name}" would need an Identity, but is not a tensor',
        )

    def check_fold(self, node: NodeView) -> None:
        require_no_failure_ahead(node)

    def check_known(self, node: NodeView) -> None:
        require_no_failure_ahead(node)
        require_sizes_not_fusable(node)

    def check_target(self, reshape: NodeView) -> None:
        require_no_failure_ahead(reshape)

    def check_reordering(self, last: NodeView) -> None:
        opset = last.graph.opset
        require(opset >= 8, f"today's broadcasting needs opset 8, and the model has {opset}")

    def check_folded(self, node: NodeView, result: Array) -> None:
        require_single_rounding(node, result)


OPS = OnnxOps(_TABLE)
