"""The strip under the graph, the op counts, and the inspector's page on a folded box."""

from collections import Counter

from dash import html
from dash.development.base_component import Component

from passlens.core.graph import Kind
from passlens.core.wording import counted
from passlens.viewer.features.navigation.actions import DEPTHS
from passlens.viewer.features.navigation.op_counts import chart
from passlens.viewer.scene.nesting import Nest
from passlens.viewer.session.session import Session
from passlens.viewer.widgets import Panel, Slot, button, sends

_MOST_OPS = 12
_MOST_COUNTED = 5000


def render(session: Session) -> html.Div:
    """It says why the picture is not the plain graph, and is empty while it is."""
    scene, parts = session.scene, _depths(session)
    if scene.is_close_up:
        parts.append(button("focus", style="chip mode", pressed=True))
    if scene.draws_tensors:
        parts.append(button("tensors", style="chip mode", pressed=True))
    return html.Div(parts, id="folding")


def _depths(session: Session) -> list[Component]:
    folds = session.scene.folds
    if not (folds or folds.version):  # once used, they stay, or All would take them away
        return []
    depths = [
        button(f"depth-{n}", str(n), pressed=bool(folds) and folds.depth == n) for n in DEPTHS
    ]
    whole = button("unfold-all", "All", label="Unfold all", pressed=not folds)
    choices = html.Div([*depths, whole], className="group")
    return [html.Small("Depth"), choices, button("fold-layers", "Layers")]


def render_op_counts(session: Session) -> html.Section:
    if not session.view.charts_ops:
        return html.Section([], id="ops")
    close = html.Button("×", className="quiet", **sends("op-counts", label="Close the op counts"))
    heading = html.Div([html.H2("Op counts"), close], className="heading")
    return html.Section([heading, html.Div(chart(session), className="body")], id="ops")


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
            html.Div([button("fold", "Unfold"), outer], className="controls"),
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


PANELS = (
    Panel("folding", Slot.BELOW_GRAPH, render, rank=-3),
    Panel("ops", Slot.BELOW_GRAPH, render_op_counts, rank=1),
)
