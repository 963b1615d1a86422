from passlens.core.rewrite import Edit, GraphView, Match, op, require, rule


def _has_functions(graph: GraphView) -> None:
    require(graph.nodes("Function"), "the model has no local functions")


@rule(
    op("*"),
    phase="front",
    formats=["onnx"],
    enabled=False,
    condition=_has_functions,
    example="""
        <ir_version: 8, opset_import: ["" : 18, "local" : 1]>
        g (float[4] x) => (float[4] y) { y = local.Swish(x) }
        <domain: "local", opset_import: ["" : 18]>
        Swish (a) => (b) { gate = Sigmoid(a)  b = Mul(a, gate) }""",
)
def inline_functions(m: Match, edit: Edit) -> None:
    """Replaces a call of one of the model's own functions by the function's nodes.

    Other passes can then work across the call. Functions that nothing calls any more are
    removed. It refuses a recursive function, one whose operators mean something else in
    the model's opsets, and a call that passes a graph as an attribute.
    """
    from passlens.core.dialects.onnx.passes.on_request.calls import drop_idle_functions, expand

    fragment = expand(m.root)
    edit.splice(m.root, fragment)
    drop_idle_functions(m.root, edit)
    edit.set_model(opsets=fragment.info.opsets, drops_uncalled_functions=True)
