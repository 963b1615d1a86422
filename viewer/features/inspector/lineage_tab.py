"""The inspector's tab on where a node came from and where it went."""

from dash import html
from dash.development.base_component import Component

from passlens.core.debugger import Debugger, Lineage
from passlens.viewer.widgets import aside, jump_link, node_link, step_link

_MOST = 30


def history(debugger: Debugger, found: Lineage) -> list[Component]:
    made, removed, node = found.made_by, found.removed_by, found.node.id
    parts: list[Component] = [html.P(found.node.label, className="label")]
    if removed:
        before = jump_link("See it just before", removed - 1, node)
        parts += _list("Removed by", [step_link(debugger, removed, node), before])
    parts += _list(
        "Made by",
        [step_link(debugger, made, node) if made else aside("It is in the original model.")],
    )
    changes: list[Component] = [step_link(debugger, n, node) for n in found.changed_by[-_MOST:]]
    parts += _list("Changed by", changes or [aside("No step so far.")], len(found.changed_by))
    if made:
        origins: list[Component] = [
            html.Span(
                [node_link(n), html.Small(f" {n.op}{'' if n.id in debugger.graph else ', gone'}")]
            )
            for n in found.origins[:_MOST]
        ]
        parts += _list("Came from", origins, len(found.origins))
    return parts


def _list(title: str, items: list[Component], total: int = 0) -> list[Component]:
    more = [aside(f"and {total - len(items):,} more")] if total > len(items) else []
    return [html.H3(title), html.Div([*items, *more], className="lines")] if items else []
