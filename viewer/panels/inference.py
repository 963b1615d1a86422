from typing import Any

from dash import html

from passlens.core.graph import Node
from passlens.viewer.panels.controls import field
from passlens.viewer.state import Session


def render(session: Session) -> html.Div:
    return html.Div(id="inference")


def shape_editor(session: Session, node: Node) -> html.Div:
    """A text box for a model input's shape, which inference.js sends on Enter."""
    shape = session.debugger.facts.of_node(node.id).output(0).shape
    sizes = "x".join(str(size) if isinstance(size, int) else "?" for size in shape or ())
    text = "" if shape is None else sizes or "[]"
    data: dict[str, Any] = {"data-input": node.id, "data-label": f"Shape of {node.label}"}
    return html.Div(
        field(f"shape-{node.id}", "1x3x224x224", text),
        id=f"shape-editor-{node.id}",
        className="shape-editor",
        title="Type a shape and press Enter; ? leaves a size free",
        **data,
    )
