import numpy as np

from passlens.core.dialects.onnx.passes.folding.positions import position_in
from passlens.core.rewrite import Edit, Match, ValueView, no_match, op, require, rule, value

_MAX_INSERTS = 256


@rule(
    op(["ConcatFromSequence", "SequenceAt", "SequenceLength"], value("sequence"), role="reader"),
    formats=["onnx"],
    example="""g (float[2] a, float[3] b) => (float[5] y) {
        both = SequenceConstruct(a, b)
        y = ConcatFromSequence<axis = 0>(both) }""",
)
def bypass_sequence(m: Match, edit: Edit) -> None:
    """What reads a sequence that was built from single tensors reads those tensors instead.

    It refuses a position that is not constant, and stacking along a new axis, which would take
    an Unsqueeze for each tensor.
    """
    node, items = m.root, _items(m.sequence)
    if node.op == "SequenceLength":
        edit.substitute(node, edit.constant(len(items), np.int64))
    elif node.op == "SequenceAt":
        edit.replace_uses(node, items[position_in(len(items), node)])
    else:
        require(bool(items), "the sequence is empty")
        require(not node.attr("new_axis", 0), "a new axis would take an Unsqueeze for each tensor")
        edit.replace(node, "Concat", *items, axis=node.attr("axis"))


def _items(sequence: ValueView) -> list[ValueView]:
    node, appended = sequence.producer, list[ValueView]()
    while node.op == "SequenceInsert" and len(appended) < _MAX_INSERTS:
        require(node.optional_input(2) is None, f"{node.name} inserts at a position of its own")
        appended.append(node.input(1))
        node = node.input(0).producer
    if node.op not in ("SequenceConstruct", "SequenceEmpty"):
        no_match(f"the items that {node.name} gives are not known")
    return [*filter(None, node.inputs), *reversed(appended)]
