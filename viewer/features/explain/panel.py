"""The tabs that say why a pass does not fire: at the selected node, and anywhere near a match."""

from dash import html
from dash.development.base_component import Component

from passlens.core.rewrite.explain import Explanation, Fit
from passlens.core.rewrite.outcome import Verdict
from passlens.viewer.features.explain.pattern import diagram, refusing_code
from passlens.viewer.features.explain.state import Answers, explanation_of, is_asking
from passlens.viewer.features.recording import pass_tabs
from passlens.viewer.features.recording.state import recorded_pass
from passlens.viewer.session.session import Session
from passlens.viewer.widgets import aside, jump_link, paged, sends, step_link

_MOST_REFUSALS = 30
_LOOKING = "Looking for matches…"
_HEADLINES = {
    Verdict.MATCHES: "✓ Matches",
    Verdict.REFUSED: "⊘ Refused",
    Verdict.NO_MATCH: "✗ No match",
    Verdict.SKIPPED: "– Skipped",
    Verdict.ERROR: "! Error",
}


def explanation(session: Session) -> list[Component]:
    if not is_asking(session):
        return [aside("Click a node in the graph, or one of the misses, to hold this pass to it.")]
    if (why := explanation_of(session)) is None:
        return [aside(_LOOKING)]
    said: list[Component] = [html.Strong(_HEADLINES[why.verdict]), html.P(why.reason)]
    if why.refusal:
        said.append(refusing_code(why.refusal))
    if why.step is not None:
        after = step_link(session.debugger, why.step, session.view.inspected)
        before = jump_link("just before it", why.step - 1, session.view.inspected)
        said.append(html.P(["Go to ", after, ", or ", before]))
    verdict = html.Div(said, id="why-verdict", className=why.verdict.value, role="status")
    if (own := recorded_pass(session, why.pass_name)) and session.view.inspected is not None:
        node = session.debugger.node(session.view.inspected)
        groups = pass_tabs.attempts(session, why.pass_name, own, node)
        return [verdict, html.Div(groups, id="why-attempts")]
    if not why.parts:
        return [verdict]
    drawn = diagram(session.graph, why.parts)
    swaps = ["⇄ either order"] if any(part.either_order for part in why.parts) else []
    keys = ["✓ fits", "✗ first to fail", "? not matched", *swaps]
    legend = html.Small([html.Span(key) for key in keys], className="legend")
    return [verdict, html.Div(drawn, id="why-pattern"), legend]


def misses(session: Session, name: str) -> list[Component]:
    if session.listing is None:
        return [aside(_LOOKING)]
    if obstacle := session.finders.obstacle(name):
        return [aside(f"Skipped: {obstacle}.")]
    found = session.state(Answers).misses(name)
    rows: list[Component] = []
    if found.refusals:
        rows.append(html.H3(f"Refused ({len(found.refusals):,})"))
        shown, links = paged(session, f"refusals {name}", len(found.refusals), _MOST_REFUSALS)
        page = found.refusals[shown.start : shown.stop]
        rows += [*(_row(r.anchor, r.names[0], "", r.reason) for r in page), *links]
    if found.nearest:
        graph = session.graph
        rows.append(html.H3("Nearest misses"))
        rows += [
            _row(miss.anchor, graph[miss.anchor].label, _share(miss), miss.reason)
            for miss in found.nearest
            if miss.anchor is not None
        ]
    return rows or [aside("It refuses nowhere, and nothing else comes close.")]


def _share(miss: Explanation) -> str:
    return f"{sum(part.fit is Fit.FITS for part in miss.parts)} of {len(miss.parts)} fit"


def _row(node: int, name: str, share: str, reason: str) -> html.Div:
    return html.Div(
        [html.Span(name, title=name), html.Small(share), html.P(reason)],
        className="miss",
        role="link",
        tabIndex=0,
        **sends("why-at", node),
    )
