from passlens.core.graph import Kind
from passlens.core.rewrite import Edit, Match, const, no_match, op, require, rule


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
    condition that is not one value, and a branch that does not fit the If's outputs.
    """
    choice, condition = m.root, m.condition.const
    if not choice.is_read:
        no_match(f"nothing reads {choice.name}")
    require(condition.size == 1, f"its condition holds {condition.size} values, not one")
    branch = "then_branch" if condition.all() else "else_branch"
    members = choice.body(branch)
    results = [node.input() for node in members if node.kind is Kind.OUTPUT]
    require(
        len(results) == len(choice.outputs),
        f"its {branch} returns {len(results)} values for {len(choice.outputs)} outputs",
    )
    for node in members:
        require(node.kind is not Kind.INPUT, f'its {branch} declares the input "{node.name}"')
        if node.kind is not Kind.OUTPUT:
            edit.hoist(node)
    for output, result in zip(choice.outputs, results, strict=True):
        edit.replace_uses(output, result)
    edit.remove(choice)
