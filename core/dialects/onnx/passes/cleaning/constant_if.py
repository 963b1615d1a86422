from collections import Counter

from passlens.core.dialects.traits import ops_of
from passlens.core.graph import Kind
from passlens.core.passes.cleaning.bypassing import pass_over_if_unread
from passlens.core.rewrite import (
    Edit,
    Match,
    NodeView,
    ValueView,
    const,
    op,
    require,
    rule,
)
from passlens.core.wording import counted

_BRANCHES = ("then_branch", "else_branch")


@rule(
    op("If", const(role="condition"), role="choice"),
    formats=["onnx"],
    example="""g (float[4] x) => (float[4] y) <bool always = {1}> {
        y = If<
            then_branch = yes () => (float[4] a) { a = Relu(x) },
            else_branch = no () => (float[4] b) { b = Neg(x) }
        >(always)
    }""",
)
def inline_constant_if(m: Match, edit: Edit) -> None:
    """An If whose condition is known is replaced by the branch that it always takes.

    The branch's nodes and weights move out, under new names where theirs are taken. It refuses a
    condition that is not one value, and a branch that returns one value so often that copying it
    to the graph's outputs would take more nodes than it saves.
    """
    choice, condition = m.root, m.condition.const
    pass_over_if_unread(choice)
    require(condition.size == 1, f"its condition holds {condition.size} values, not one")
    branch, unused = _BRANCHES if condition.all() else reversed(_BRANCHES)
    members = choice.body(branch)
    results = [node.input() for node in members if node.kind is Kind.OUTPUT]
    require(
        len(results) == len(choice.outputs),
        f"its {branch} returns {counted(len(results), 'value')} "
        f"for {counted(len(choice.outputs), 'output')}",
    )
    copied = _copied(choice, results)
    saved = 1 + sum(node.kind is Kind.OP for node in choice.body(unused))
    require(len(copied) <= saved, f"{len(copied)} of its outputs would each need an Identity")
    for value in copied:
        ops_of(choice).check_copy(value)
    for node in members:
        require(node.kind is not Kind.INPUT, f'its {branch} declares the input "{node.name}"')
        if node.kind is not Kind.OUTPUT:
            edit.hoist(node)
    for output, result in zip(choice.outputs, results, strict=True):
        edit.replace_uses(output, result)
    edit.remove(choice)


def _copied(choice: NodeView, results: list[ValueView]) -> list[ValueView]:
    """The results that would be outputs under a second name."""
    pairs = zip(choice.outputs, results, strict=True)
    returned = [result for output, result in pairs if output.is_output]
    return list((Counter(returned) - Counter(set(returned))).elements())
