from passlens.core.dialects.traits import TO_THE_END, Trait, definition
from passlens.core.passes.cleaning.bypassing import data_of, keeps_shape, remove_noop
from passlens.core.rewrite import Edit, Match, NodeView, no_match, op, require, rule


@rule(
    op(Trait.SLICE, role="slice"),
    example="""g (float[4] x) => (float[4] y) <int64[1] starts = {0}, int64[1] ends = {4}>
        { whole = Slice(x, starts, ends) y = Relu(whole) }""",
)
def remove_noop_slice(m: Match, edit: Edit) -> None:
    """A Slice that takes every element, in order, does nothing.

    It refuses one that steps backwards, which keeps the shape but reverses the elements.
    """
    node, source = m.root, data_of(m.root)
    steps = definition(node).steps.numbers(node)
    if steps is None or not (keeps_shape(node, source) or _is_unbounded(node, steps)):
        no_match(f"{node.name} is not known to take every element")
    require(all(step > 0 for step in steps), "it steps backwards, which reverses the elements")
    remove_noop(edit, node, source)


def _is_unbounded(node: NodeView, steps: tuple[int, ...]) -> bool:
    starts = definition(node).starts.numbers(node)
    ends = definition(node).ends.numbers(node)
    if not starts or not ends:
        return False
    return not any(starts) and min(ends) >= TO_THE_END and set(steps) <= {1}
