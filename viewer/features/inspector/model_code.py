"""A node's module, and the line of the model's code that made it."""

from dash import html
from dash.development.base_component import Component

from passlens.core.dialects import definition_of
from passlens.core.dialects.structure import Frame, source_of, stack_of
from passlens.core.errors import one_line
from passlens.core.graph import Node

_MOST_FRAMES = 40


def origin(node: Node) -> list[Component]:
    """Nothing for a node that has no metadata: its name says all that is known."""
    modules, stack = definition_of(node.dialect).structure.modules(node), stack_of(node)
    parts: list[Component] = []
    if modules:
        inner = modules[-1]
        kind = html.Small(one_line(inner.short_class), title=inner.class_name)
        parts.append(html.Div([html.Span(one_line(inner.path)), " ", kind]))
    elif modules is not None:
        parts.append(html.Div("The model itself"))
    if line := source_of(node):
        parts.append(_frame(line))
    if stack and stack != (line,):
        frames = map(_frame, stack[-_MOST_FRAMES:])
        parts.append(html.Details([html.Summary(f"Stack ({len(stack):,})"), *frames]))
    return [html.H3("Module"), html.Div(parts, id="model-code")] if parts else []


def _frame(frame: Frame) -> html.Div:
    file = frame.file.replace("\\", "/").rpartition("/")[2]
    place = html.Small(one_line(f"{file}:{frame.line} in {frame.function}"), title=frame.file)
    return html.Div([place, html.Code(one_line(frame.code))], className="frame")
