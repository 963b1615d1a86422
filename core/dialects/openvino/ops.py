"""The traits of OpenVINO IR's ops, and its vetoes on the shared passes."""

from __future__ import annotations

from passlens.core.dialects.openvino.passes.forms import OpenVinoConversion
from passlens.core.dialects.openvino.passes.layers import IrFusion
from passlens.core.dialects.openvino.passes.reshaping import IrReshaping
from passlens.core.dialects.traits import OpDefinition, Operand, OpSet, Trait, has
from passlens.core.graph import Fact, Kind
from passlens.core.passes.folding.known_value import require_values_from_sizes
from passlens.core.rewrite import NodeView, ValueView, require

_TABLE: dict[str, OpDefinition | Trait] = {
    "Const": Trait.CONSTANT,
    "Identity": Trait.IDENTITY,
    "Convert": Trait.CAST,
    "Reshape Squeeze Unsqueeze": Trait.RESHAPE,
    "Transpose": OpDefinition(Trait.TRANSPOSE, order=Operand(1)),
    "Slice": OpDefinition(Trait.SLICE, starts=Operand(1), ends=Operand(2), steps=Operand(3)),
    "Broadcast": Trait.BROADCAST,
    "Tile": OpDefinition(Trait.TILE, repeats=Operand(1)),
    "Pad": OpDefinition(Trait.PAD, pads=(Operand(1), Operand(2))),
    "Concat": OpDefinition(Trait.CONCAT, axis=Operand(attr="axis")),
    "Split VariadicSplit": OpDefinition(Trait.SPLIT, parts=Operand(attr="num_splits")),
    "Interpolate": Trait.RESIZE,
    "Add": Trait.ADD,
    "Subtract": Trait.SUBTRACT,
    "Multiply": Trait.MULTIPLY,
    "Divide": Trait.DIVIDE,
    "Power": Trait.POWER,
    "Convolution GroupConvolution": Trait.CONVOLUTION,
    "MatMul": Trait.MATMUL,
    "BatchNormInference": Trait.BATCH_NORM,
    "Add Concat Convert Gather Multiply ReduceProd ShapeOf Slice StridedSlice": Trait.SIZES,
    """Abs Add Clamp Divide Elu Erf Exp Gelu HSigmoid HSwish Log Maximum Minimum Mish Multiply
    Negative Power ReLU Relu Sigmoid SoftPlus Sqrt SquaredDifference
    Subtract Swish Tanh""": Trait.PER_ELEMENT,
    "Divide Multiply Negative Sqrt Tanh": Trait.KEEPS_SIGN,
    "Add Equal LogicalAnd LogicalOr LogicalXor Multiply NotEqual": Trait.COMMUTATIVE,
    """Abs Add Clamp Divide Exp Log Maximum Minimum Multiply Negative Power ReLU Relu Sqrt
    Subtract""": Trait.ELEMENTWISE,
    """Ceiling Equal Floor FloorMod Greater GreaterEqual Less LessEqual Mod NotEqual Range Round
    Sign""": Trait.STEPPED,
    """Broadcast Concat Convert Gather Identity Pad Reshape Select Slice Split Squeeze StridedSlice
    Tile Transpose Unsqueeze VariadicSplit""": Trait.MOVES,
    "FakeConvert FakeQuantize": Trait.QUANTISES,
}
# OpenVINO ignores the case of a layer's type.
_IMPURE = frozenset(
    {"assign", "readvalue", "multinomial", "randomuniform", "if", "loop", "tensoriterator"}
)
_SCALES = Trait.SUBTRACT | Trait.MULTIPLY


class OpenVinoOps(OpSet):
    shares_outputs = False  # compiling the model loses one of the names
    conversion = OpenVinoConversion()
    fusion = IrFusion()
    reshaping = IrReshaping()

    def broadcasts_plainly(self, node: NodeView) -> bool:
        return str(node.attr("auto_broadcast", "numpy")).lower() == "numpy"

    def is_pure(self, node: NodeView) -> bool:
        from passlens.core.dialects.openvino.inference.opsets import why_undefined

        standard = node.version.startswith("opset") or not node.version
        return standard and node.op.lower() not in _IMPURE and not why_undefined(node.op, "opset16")

    def is_commutative(self, node: NodeView) -> bool:
        return super().is_commutative(node) and node.attr("auto_broadcast", "").lower() != "pdpd"

    def proved(self, value: ValueView) -> Fact:
        from passlens.core.dialects.openvino.inference.unstated import worked_out

        return worked_out(value)

    def check_bypass(self, node: NodeView, source: ValueView) -> None:
        from passlens.core.dialects.openvino.files.spelling import DTYPES

        if node.op == "Convert":
            wanted, dtype = node.attr("destination_type"), self.proved(source).dtype
            same = dtype is not None and str(dtype) == str(DTYPES.get(wanted, wanted))
            require(same, f"it converts to {wanted}, whatever its ports state")
        if node.op == "Tile":
            rank, repeats = self.proved(source).rank, node.input(1).ints
            require(rank is not None and len(repeats or ()) <= rank, "it may add axes")
        if has(node, _SCALES):
            scaled = source.producer
            scaled = scaled.input().producer if scaled.op == "Subtract" else scaled
            require(not _decompresses(scaled), "it is part of the weights' decompression")

    def check_merge(self, node: NodeView) -> None:
        require(not _decompresses(node), "it decompresses weights for its own readers")

    def check_fold(self, node: NodeView) -> None:
        require(not _decompresses(node), "folding it would decompress the weights")

    def check_known(self, node: NodeView) -> None:
        require_values_from_sizes(node)

    def check_rewritten(self, constant: ValueView) -> None:
        """New values would be rounded in 16 bits, so they are stored in full or not at all."""
        maker, data = constant.producer, constant.fact.data
        if maker.kind is Kind.CONSTANT:
            return
        require(
            _decompresses(maker) and data is not None,
            f'"{constant.name}" is computed, and may be quantised',
        )
        graph, added = maker.graph, 0 if data is None else data.nbytes // 2
        require(
            graph.growth + added <= graph.original_weight_bytes // 100,
            f'"{constant.name}" is compressed, and in full the weights would grow by over 1%',
        )


def _decompresses(node: NodeView) -> bool:
    """Whether this is the Convert behind which weights are stored in 16 bits or fewer."""
    if node.op != "Convert" or node.input().producer.kind is not Kind.CONSTANT:
        return False
    stored, used = node.input().dtype, node.output.dtype
    return stored is None or used is None or stored.itemsize < min(used.itemsize, 4)


OPS = OpenVinoOps(_TABLE)
