from passlens.core.dialects.onnx.passes.guards import pass_over_if_unread, reroute
from passlens.core.rewrite import Edit, Match, op, rule


@rule(
    op("Identity", role="identity"),
    formats=["onnx"],
    example="g (float[4] x) => (float[4] y) { same = Identity(x) y = Relu(same) }",
)
def remove_identity(m: Match, edit: Edit) -> None:
    """An Identity does nothing, so its readers take its input.

    It stays where it is the only way to give an output its name.
    """
    pass_over_if_unread(m.root)
    reroute(edit, m.root.output, m.root.input())
