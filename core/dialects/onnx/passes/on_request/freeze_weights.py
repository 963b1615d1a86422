from __future__ import annotations

from passlens.core.graph import Kind
from passlens.core.rewrite import Edit, Match, NodeView, op, rule


def _has_a_default_value(node: NodeView) -> bool:
    return node.kind is Kind.INPUT and node.scope is None and node.record.data is not None


@rule(
    op("Input", role="weight", where=_has_a_default_value),
    phase="front",
    formats=["onnx"],
    enabled=False,
    example="""g (float[2] x, float[2] w) => (float[2] y) <float[2] w = {1, 2}>
        { y = Mul(x, w) }""",
)
def freeze_weights(m: Match, edit: Edit) -> None:
    """An input with a default value becomes a constant with that value.

    Some exporters list every weight among the inputs. A caller may then replace it, so no pass can
    fold or fuse it. After this pass, which is off until you ask for it, the model no longer takes
    these inputs.
    """
    edit.freeze(m.weight)
