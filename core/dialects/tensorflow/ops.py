"""The traits of TensorFlow's ops, and its vetoes on the shared passes."""

from __future__ import annotations

from passlens.core.dialects.tensorflow.passes.conversion.forms import TensorFlowConversion
from passlens.core.dialects.tensorflow.passes.layers import TensorFlowFusion, is_channels_first
from passlens.core.dialects.tensorflow.passes.reshaping import TensorFlowReshaping
from passlens.core.dialects.tensorflow.passes.waiting import (
    GATES,
    Wait,
    conditions,
    is_stateless,
    origin,
)
from passlens.core.dialects.traits import OpDefinition, Operand, OpSet, Trait, has
from passlens.core.graph import Kind
from passlens.core.passes.folding.known_value import require_values_from_sizes
from passlens.core.rewrite import NodeView, ValueView, refuse, require

_TABLE: dict[str, OpDefinition | Trait] = {
    "Const": Trait.CONSTANT,
    "Fill": OpDefinition(Trait.FILL, fill=1),
    "Identity": Trait.IDENTITY,  # not StopGradient or Snapshot, which are there for their effect
    "Cast": Trait.CAST,
    "ExpandDims Reshape Squeeze": Trait.RESHAPE,
    "Transpose": OpDefinition(Trait.TRANSPOSE, order=Operand(1)),
    "Slice": Trait.SLICE,
    "StridedSlice": OpDefinition(Trait.SLICE, steps=Operand(3)),  # masks override its bounds
    "BroadcastTo": Trait.BROADCAST,
    "Tile": OpDefinition(Trait.TILE, repeats=Operand(1)),
    "Pad PadV2 MirrorPad": OpDefinition(Trait.PAD, pads=(Operand(1),)),
    "ConcatV2": OpDefinition(Trait.CONCAT, axis=Operand(-1), parts=Operand(attr="N")),
    "Split SplitV": OpDefinition(Trait.SPLIT, parts=Operand(attr="num_split")),
    "Split": OpDefinition(data=1),
    "Add AddV2 BiasAdd": Trait.ADD,
    "Sub": Trait.SUBTRACT,
    "Mul": Trait.MULTIPLY,
    "Div RealDiv": Trait.DIVIDE,
    "Pow": Trait.POWER,
    "Conv2D Conv3D DepthwiseConv2dNative": Trait.CONVOLUTION,
    "Conv2DBackpropInput": OpDefinition(Trait.CONVOLUTION, data=2),
    "BatchMatMul BatchMatMulV2 MatMul": Trait.MATMUL,
    "FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3": Trait.BATCH_NORM,
    "Cast ConcatV2 Gather GatherV2 Mul Prod Rank Shape Size Slice StridedSlice": Trait.SIZES,
    """Abs Add AddV2 Cast Elu Erf Erfc Exp LeakyRelu Log Maximum Minimum Mul Neg Pow RealDiv
    Relu Relu6 Rsqrt Selu Sigmoid Softplus Sqrt Square SquaredDifference Sub
    Tanh""": Trait.PER_ELEMENT,
    "Atan2 Inv Reciprocal Rsqrt": Trait.SEES_SIGN,
    "Div Mul Neg RealDiv Sqrt Tanh": Trait.KEEPS_SIGN,
    "AddV2 Equal LogicalAnd LogicalOr Mul NotEqual": Trait.COMMUTATIVE,  # Add also joins strings
    """Abs Add AddV2 BiasAdd ClipByValue Div Exp Log Maximum Minimum Mul Neg Pow RealDiv Reciprocal
    Relu Relu6 Rsqrt Sqrt Square Sub""": Trait.ELEMENTWISE,
    """Ceil Equal Floor FloorDiv FloorMod Greater GreaterEqual Less LessEqual Mod NotEqual Range
    Rint Round Sign TruncateDiv TruncateMod""": Trait.STEPPED,
    """BroadcastTo Cast Concat ConcatV2 ExpandDims Fill GatherV2 Identity IdentityN MirrorPad Pack
    Pad PadV2 PreventGradient Reshape Select SelectV2 Slice Split SplitV Squeeze StopGradient
    StridedSlice Tile Transpose Unpack""": Trait.MOVES,
    """Dequantize FakeQuantWithMinMaxArgs FakeQuantWithMinMaxVars
    FakeQuantWithMinMaxVarsPerChannel QuantizeV2""": Trait.PURE | Trait.QUANTISES,
}
_COPIES = frozenset({"DeepCopy", "Snapshot"})
_CHECKS = frozenset(
    {"CheckNumerics", "CheckNumericsV2", "EnsureShape", "PlaceholderWithDefault", "Print"}
)
_WITH_A_JOB = GATES | _COPIES | _CHECKS
_MAX_ALIASES = 256


class TensorFlowOps(OpSet):
    copies_outputs = True
    conversion = TensorFlowConversion()
    fusion = TensorFlowFusion()
    reshaping = TensorFlowReshaping()

    def broadcasts_plainly(self, node: NodeView) -> bool:
        return not (node.op == "BiasAdd" and is_channels_first(node))

    def is_pure(self, node: NodeView) -> bool:
        """No op that has state or draws numbers is among these kernels."""
        from passlens.core.dialects.tensorflow.kernels import KERNELS

        return super().is_pure(node) or (node.op not in _WITH_A_JOB and node.op in KERNELS)

    def why_copied(self, old: ValueView, new: ValueView) -> str:
        return f'"{old.name}" is an output, which is fetched by the name of its node'

    def check_bypass(self, node: NodeView, source: ValueView) -> None:
        for earlier in node.control_inputs:
            refuse(f"it waits on a control edge from {earlier.name}")
        require(  # an Identity that marks a branch stays for the nodes that wait for it
            node.op == "Identity" or source.producer.op not in GATES,
            f"it reads {source.producer.name}, and so marks a branch or a loop",
        )
        if node.op == "Cast":  # quantised types are held in plain integers
            require(node.attr("SrcT") == node.attr("DstT"), "its SrcT and DstT differ")
        _require_no_variable(source)

    def check_merge(self, node: NodeView) -> None:
        for value in filter(None, node.inputs):
            _require_no_variable(value)

    def check_known(self, node: NodeView) -> None:
        require_values_from_sizes(node)
        outside = next(conditions([node.output]), None) is None
        require(outside, "a constant in its place would not be part of its branch or loop")

    def check_target(self, reshape: NodeView) -> None:
        wait = Wait(reshape.input(1))
        if use := wait.branch_beside([reshape.input(0)]):
            refuse(f"its target {use}")

    def check_rewritten(self, constant: ValueView) -> None:
        stored = origin(constant).producer.kind is Kind.CONSTANT
        require(stored, f'"{constant.name}" is computed, and may be quantised')


def _require_no_variable(value: ValueView) -> None:
    """A ref variable is assigned in place, so what a node reads from it depends on when it runs.

    Ops that only move values may hand on the variable's own memory.
    """
    from passlens.core.dialects.tensorflow.inference.shapes import SHAPE_RULES

    found = [value.producer]
    for node in found:
        if node.kind is not Kind.OP:
            continue
        if node.op in GATES or node.op in _CHECKS or has(node, Trait.MOVES):
            sources = dict.fromkeys(each.producer for each in node.inputs if each)
            found += [each for each in sources if each.kind is Kind.OP and each not in found]
            require(len(found) <= _MAX_ALIASES, f'"{value.name}" is not known to be no variable')
        elif not is_stateless(node):
            require(
                node.op in SHAPE_RULES and not node.op.startswith("Ref"),
                f"it reads the {node.op} {node.name}, which may be a variable that changes",
            )


OPS = TensorFlowOps(_TABLE)
