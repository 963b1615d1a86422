from passlens.core.dialects.onnx.inference.operands import TO_THE_END, numbers, operand
from passlens.core.dialects.onnx.passes.cleaning.bypassing import bypass
from passlens.core.rewrite import Edit, Match, NodeView, no_match, op, require, rule


@rule(
    op("Slice", role="slice"),
    formats=["onnx"],
    example="""g (float[4] x) => (float[4] y) <int64[1] starts = {0}, int64[1] ends = {4}>
        { whole = Slice(x, starts, ends) y = Relu(whole) }""",
)
def remove_noop_slice(m: Match, edit: Edit) -> None:
    """A Slice that takes every element, in order, does nothing.

    It refuses one that steps backwards, which keeps the shape but reverses the elements.
    """
    node, source = m.root, m.root.input()
    steps = numbers(operand(node.call, "steps", 4))
    keeps_shape = source.shape is not None and source.shape == node.output.shape
    if steps is None or not (keeps_shape or _is_unbounded(node, steps)):
        no_match(f"{node.name} is not known to take every element")
    require(all(step > 0 for step in steps), "it steps backwards, which reverses the elements")
    bypass(edit, node, source)


def _is_unbounded(node: NodeView, steps: tuple[int, ...]) -> bool:
    starts = numbers(operand(node.call, "starts", 1))
    ends = numbers(operand(node.call, "ends", 2))
    if not starts or not ends:
        return False
    return not any(starts) and min(ends) >= TO_THE_END and set(steps) <= {1}
