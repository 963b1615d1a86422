"""A pass's matches as rows. Those that are alike share a row, which opens."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence

from dash import html
from dash.development.base_component import Component

from passlens.core.rewrite.outcome import Outcome, Verdict
from passlens.viewer.features.matches.grouping import Group
from passlens.viewer.scene.captions import shape_text
from passlens.viewer.scene.listing import Listing, Place
from passlens.viewer.session.session import Session
from passlens.viewer.widgets import pager, sends, window

_ROWS = 20
_GROUPS = 10
_MOST_OPS = 3


def rows(session: Session, name: str, listing: Listing, index: int) -> list[Component]:
    grouping = session.matches.grouping(name)
    if grouping is None or len(grouping.groups) == len(listing):
        return _matches(session, listing, listing.places, index)
    groups, own = grouping.groups, grouping.group_of(listing[index])
    shown = window(len(groups), grouping.index_of(own), _GROUPS)
    found: list[Component] = []
    for group in groups[shown.start : shown.stop]:
        is_open = group.likeness == session.view.open_group
        found.append(_group(session, listing, group, is_open=is_open, is_current=group is own))
        if is_open:
            found.append(
                html.Div(_matches(session, listing, group.places, index), className="members")
            )

    def first_of(at: int) -> int:
        return listing.index_of(groups[at].places[0])

    return found + pager(len(groups), shown, _GROUPS, "choose-match", first_of)


def _matches(
    session: Session, listing: Listing, places: Sequence[Place], index: int
) -> list[Component]:
    """The page that holds the current match, or is nearest to it."""
    near = min(bisect_left(places, listing.places[index]), len(places) - 1)
    shown = window(len(places), near, _ROWS)
    found: list[Component] = []
    for at in map(listing.index_of, places[shown.start : shown.stop]):
        text = [
            html.Small(f"{at + 1}{_state(session, listing[at])}"),
            html.Span(listing[at].names[0]),
        ]
        events = sends("choose-match", at, selected=at == index)
        found.append(html.Div(text, className="row", role="option", tabIndex=0, **events))
    return found + pager(
        len(places), shown, _ROWS, "choose-match", lambda at: listing.index_of(places[at])
    )


def _state(session: Session, match: Outcome) -> str:
    if match.verdict is Verdict.ERROR:
        return " · error"
    if session.matches.failed[match.pass_name, match.anchor]:
        return " · run stopped here"
    return " · skipped" if session.history.is_settled(match) else ""


def _group(
    session: Session, listing: Listing, group: Group, *, is_open: bool, is_current: bool
) -> html.Div:
    graph, at = session.graph, listing.index_of(group.places[0])
    match = listing[at]
    ops = list(Counter(graph[node].op for node in reversed(match.nodes) if node in graph))
    named = ", ".join(ops[:_MOST_OPS]) + (", …" if len(ops) > _MOST_OPS else "")
    fact = session.facts.of_node(match.anchor).output(0)
    shape = f"[{shape_text(fact)}]" if fact.shape else shape_text(fact)
    detail = "error" if match.verdict is Verdict.ERROR else shape
    return html.Div(
        [
            html.Strong(f"{'▾' if is_open else '▸'} {len(group.places):,} ×"),
            html.Div(named),
            html.Small(detail),
        ],
        className="row alike",
        role="option",
        tabIndex=0,
        title=f"{', '.join(ops)}: matches with the same ops, attributes and shapes",
        **sends("switch-group", at, selected=is_current and not is_open, expanded=is_open),
    )
