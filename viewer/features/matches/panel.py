"""The current pass: its matches, and tabs for its misses, the why-not and its description."""

from typing import Any

from dash import html
from dash.development.base_component import Component

from passlens.core.rewrite.outcome import Outcome
from passlens.viewer.features.accuracy import panel as accuracy
from passlens.viewer.features.checks import check_tab as check
from passlens.viewer.features.comparison import panel as comparison
from passlens.viewer.features.explain import panel as why
from passlens.viewer.features.matches import match_list
from passlens.viewer.features.pipeline.state import is_waiting
from passlens.viewer.features.recording import pass_tabs, source_tab
from passlens.viewer.features.recording.state import recorded_pass
from passlens.viewer.features.rule_editor import pattern_tab
from passlens.viewer.features.rule_editor.state import shows_pattern
from passlens.viewer.features.rules.panel import description
from passlens.viewer.features.status.state import story_of
from passlens.viewer.session.session import Session
from passlens.viewer.session.view import PassTab
from passlens.viewer.widgets import Panel, Slot, aside, button, link, node_link, tabs

_MOST_OFFERED = 8


def render(session: Session) -> html.Section:
    if session.running:
        return html.Section(aside("Running…"), id="match")
    if session.view.comparison:
        return comparison.render(session, session.view.comparison)
    if session.accuracy and session.view.pass_tab is PassTab.MATCHES:
        return accuracy.details(session.accuracy)
    name = session.pass_name or ""
    state = "switched off" if name and name not in session.debugger.pipeline.on else ""
    recorded = recorded_pass(session, name)
    verdict: list[Component] = []
    is_pattern = session.view.pass_tab is PassTab.MATCHES and shows_pattern(session)
    match session.view.pass_tab:
        case _ if is_pattern:
            name, state, content = "Your pattern", "", pattern_tab.content(session)
        case PassTab.SOURCE:
            (name, state, verdict), content = (
                source_tab.heading(session),
                source_tab.content(session),
            )
        case PassTab.CHECK:
            (name, state), content = check.title(session), check.content(session)
        case _ if not name:
            name, content = "No pass", [html.Div(_no_pass(session), className="body")]
        case PassTab.MATCHES:
            content = _matches(session, name)
        case PassTab.MISSES if recorded:
            groups = pass_tabs.attempts(session, name, recorded)
            content = [html.Div(groups, id="misses", className="body")]
        case PassTab.MISSES:
            content = [html.Div(why.misses(session, name), id="misses", className="body")]
        case PassTab.WHY:
            content = [html.Div(why.explanation(session), id="why", className="body")]
        case PassTab.RULE if recorded:
            about = pass_tabs.description(session, name, recorded)
            content = [html.Div(about, id="rule", className="body")]
        case PassTab.RULE:
            content = [html.Div(description(session, name), id="rule", className="body")]
    heading = [html.H2(name, id="match-pass"), html.Small(state, id="match-state"), *verdict]
    if (
        session.view.pass_tab not in (PassTab.CHECK, PassTab.SOURCE)
        and not is_pattern
        and (current := session.current)
        and current.delta
    ):
        heading.append(check.match_verdict(session))
    topic: dict[str, Any] = {"data-topic": f"{name} {session.view.pass_tab}"}
    offered = [tab for tab in PassTab if session.record.program or tab is not PassTab.SOURCE]
    return html.Section(
        [
            html.Div(heading, className="heading"),
            tabs("pass-tab", offered, session.view.pass_tab),
            html.Div(content, id="pass-pane", role="tabpanel", **topic),
        ],
        id="match",
    )


def _no_pass(session: Session) -> list[Component]:
    """The list of passes may be folded away to nothing, so some are offered here."""
    if session.record.exercise and not session.debugger.rewrites:
        return [aside("Your rule's matches and its check will show here.")]
    if not session.matches.knows_upcoming:
        return [aside("Choose a pass to see what it does and where.")]
    ops = session.graph.op_counts().keys()
    near = [p.name for p in session.matches.passes if not ops.isdisjoint(p.pattern_ops)]
    action = "why" if session.view.pass_tab is PassTab.WHY else "misses"
    links = [link(name, action, name) for name in near[:_MOST_OFFERED]]
    offer = " These look for ops that the model has. See how near each comes:" if near else ""
    rest = [] if session.view.lists_idle_passes else [link("List every pass", "idle-passes")]
    said = aside(f"No pass that is on matches now.{offer}")
    return [said, html.Div([*links, *rest], id="near-passes", className="lines")]


def _matches(session: Session, name: str) -> list[Component]:
    current, listing, index = session.current, session.listing, session.index
    count = len(listing or ())
    rows = match_list.rows(session, name, listing, index or 0) if listing else []
    body = [
        html.P(session.debugger.pipeline[name].summary, id="match-summary"),
        html.Div(_current(session, current) if current else _none(session, name), id="match-roles"),
        html.Div(rows, id="match-list", role="listbox"),
    ]
    if recorded := recorded_pass(session, name):
        body[2:] = pass_tabs.steps(session, name, recorded)
    controls = [
        button("apply", disabled=current is None or current.delta is None),
        button(
            "skip",
            disabled=current is None or session.history.is_settled(current),
        ),
        html.Span("" if index is None else f"{index + 1} of {count}", id="match-at"),
        button("previous-match", "‹", "quiet", disabled=count < 2),
        button("next-match", "›", "quiet", disabled=count < 2),
    ]
    return [html.Div(controls, className="controls"), html.Div(body, className="body")]


def _none(session: Session, name: str) -> list[Component]:
    if recorded_pass(session, name):
        return []
    count = session.matches.counts.get(name)
    if session.listing is None or count is None:
        return [aside("Looking for matches…")]
    if count.obstacle:
        return [aside(f"Skipped: {count.obstacle}.")]
    if session.listing:
        return [aside("Every match has been skipped or has failed. Pick one to go back to it.")]
    if is_waiting(session, name):
        return [aside("Its changes are worked out when its turn comes.")]
    return [aside("No match in the graph now."), link("See what comes closest", "misses")]


def _current(session: Session, match: Outcome) -> list[Component]:
    graph = session.graph
    cells: list[Component] = []
    for role, bound in (match.roles or {"node": match.anchor}).items():
        node = graph[bound]
        op = [] if node.op in node.label else [html.Small(node.op)]
        cells += [html.Dt(role), html.Dd([node_link(node), *op])]
    if match.delta is None:
        return [html.P(f"Error: {match.reason}", className="problem"), html.Dl(cells)]
    effect, how = story_of(graph, match.delta, match.reason)
    cells += [html.Dt("effect"), html.Dd(html.Strong(effect))]
    return [html.Dl(cells), *([html.P(how, id="weight-change")] if how else [])]


PANELS = (Panel("match", Slot.RIGHT, render),)
