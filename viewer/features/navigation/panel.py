"""The buttons that fold scopes, and the inspector's page on a folded box."""

from collections import Counter

from dash import html

from passlens.core.graph import Kind
from passlens.core.inference.functions import callees
from passlens.core.wording import counted
from passlens.viewer.features.navigation.actions import DEPTHS, OP_COUNTS_DIALOG
from passlens.viewer.features.navigation.op_counts import chart
from passlens.viewer.scene.nesting import Nest
from passlens.viewer.session.session import Session
from passlens.viewer.widgets import Panel, Slot, button, sends

_MOST_OPS = 12
_MOST_COUNTED = 5000


def render(session: Session) -> html.Div:
    folds = session.scene.folds
    depths = [
        button(f"depth-{n}", str(n), pressed=bool(folds.folded) and folds.depth == n)
        for n in DEPTHS
    ]
    choices = [html.Span("Depth"), *depths, button("unfold-all", "All", label="Unfold all")]
    nothing = session.selected is None and folds.nest(session.view.picked_box) is None
    parts = [
        html.Div(choices, className="group"),
        button("fold-layers"),
        button("fold-scope", disabled=nothing),
    ]
    graph, node = session.graph, session.selected
    if node is not None and (graph.owned_by(node) or callees(graph, graph[node])):
        hint = "Fold or unfold the selected node's body (g)"
        parts.append(html.Button("Body", title=hint, **sends("fold")))
    return html.Div(parts, id="folding")


def inspect(session: Session, nest: Nest) -> html.Section:
    kind = html.Small(counted(nest.ops, "node"))
    names = [html.P(nest.name, className="label")]
    if nest.class_name:
        names.append(html.P(nest.class_name, className="label aside"))
    title = "Body" if nest.body else "Module" if nest.class_name else "Scope"
    outer = html.Button("Fold its parent", **sends("fold-scope"))
    return html.Section(
        [
            html.Div([html.H2(title), kind], className="heading"),
            html.Div([button("fold"), outer], className="controls"),
            html.Div([*names, *_ops(session, nest)], className="body"),
        ],
        id="inspector",
    )


def _ops(session: Session, nest: Nest) -> list[html.H3 | html.Dl]:
    """A huge scope goes without, since this is drawn again after every action."""
    if not 0 < nest.ops <= _MOST_COUNTED:
        return []
    nodes = (session.graph[node] for each in nest.inwards() for node in each.nodes)
    counts = Counter(node.full_op for node in nodes if node.kind is Kind.OP)
    ranked = sorted(counts.items(), key=lambda item: (-item[1], item[0]))[:_MOST_OPS]
    cells = [cell for op, count in ranked for cell in (html.Dt(f"{count:,}"), html.Dd(op))]
    return [html.H3("Commonest ops"), html.Dl(cells)]


PANELS = (Panel("folding", Slot.OVER_GRAPH, render),)
DIALOGS = {OP_COUNTS_DIALOG: chart}
