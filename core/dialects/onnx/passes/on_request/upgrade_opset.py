"""The pass behind `--opset`."""

from __future__ import annotations

from passlens.core.advice import NEW_OPSET
from passlens.core.errors import UsageError
from passlens.core.graph import Dialect, ModelInfo
from passlens.core.rewrite import GraphView, Walk, graph_pass, require
from passlens.core.rewrite.passes import Pass


def upgrade_to(target: int) -> Pass:
    import onnx

    newest = onnx.defs.onnx_opset_version()
    if not isinstance(target, int) or not 1 <= target <= newest:
        raise UsageError(f"{NEW_OPSET} takes a number from 1 to {newest}, not {target!r}")

    def is_older(graph: GraphView) -> None:
        require(graph.opset < target, f"the model is at opset {graph.opset} already")

    @graph_pass(phase="front", before=["front-start"], formats=["onnx"], condition=is_older)
    def upgrade_opset(graph: Walk) -> None:
        """Moves the model to the opset that passlens was started with, in one step.

        Only the nodes whose form or meaning differs there are rewritten, in bodies and local
        functions too. A node that has no equal in the new opset is an error, and nothing changes.
        """
        from passlens.core.dialects.onnx.passes.on_request.upgrading import upgrade

        for end in [end for end in graph.nodes("Output") if end.scope is None][:1]:
            with graph.edit(end) as edit:
                upgrade(graph, edit, target)

    return upgrade_opset


def check_upgradable(info: ModelInfo, target: int) -> None:
    if info.format is not Dialect.ONNX:
        raise UsageError(f"{NEW_OPSET} is for ONNX models, and this one is {info.format}")
    if (own := info.opsets.get("", 0)) > target:
        raise UsageError(f"{NEW_OPSET} {target} is below the model's opset {own}; it only upgrades")
