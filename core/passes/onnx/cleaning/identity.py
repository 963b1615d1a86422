from passlens.core.passes.onnx.guards import reroute
from passlens.core.rewrite import Edit, Match, op, rule


@rule(op("Identity", role="identity"), formats=["onnx"])
def remove_identity(m: Match, edit: Edit) -> None:
    """An Identity does nothing, so its readers take its input.

    It stays where it is the only way to give an output its name.
    """
    reroute(edit, m.root.output, m.root.input())
