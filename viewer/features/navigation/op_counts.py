"""How many nodes of each op the model had, and has now."""

from collections import Counter

from dash import html
from dash.development.base_component import Component

from passlens.core.debugger import Debugger, internals
from passlens.core.graph import Kind
from passlens.viewer.session.session import Session
from passlens.viewer.widgets import aside, paged

_ROWS = 50


def counts_of(debugger: Debugger) -> tuple[Counter[str], Counter[str]]:
    """Before the first step, and now."""
    after = Counter(debugger.graph.op_counts())
    before, delta = after.copy(), debugger.changes_between(0, internals(debugger).history.position)
    went = (*delta.removed, *(old for old, _ in delta.changed))
    came = (*delta.added, *(new for _, new in delta.changed))
    before.update(node.op for node in went if node.kind is Kind.OP)
    before.subtract(node.op for node in came if node.kind is Kind.OP)
    return +before, after


def chart(session: Session) -> list[Component]:
    if session.running is not None:
        return [aside("Running…")]
    before, after = counts_of(session.debugger)
    ops = sorted(before | after, key=lambda op: (-abs(after[op] - before[op]), -after[op], op))
    most = max((before | after).values(), default=1)
    position = session.history.position

    def row(op: str, was: int, now: int, bars: list[Component]) -> html.Tr:
        change = f"{now - was:+,}".replace("-", "−") if now != was else ""
        cells = [html.Td(cell) for cell in (bars, f"{was:,}", f"{now:,}")]
        look = "fewer" if now < was else "more"
        return html.Tr(
            [html.Th(op, title=op, scope="row"), *cells, html.Td(change, className=look)]
        )

    def bar(side: str, count: int) -> Component:
        return html.Div(
            className=side, style={"width": f"max({2 * bool(count)}px, {count / most:.1%})"}
        )

    shown, links = paged(session, "ops", len(ops), _ROWS)
    rows = [
        row(op, before[op], after[op], [bar("before", before[op]), bar("after", after[op])])
        for op in ops[shown.start : shown.stop]
    ]
    titles = [html.Th(html.Span(side.title(), className=side)) for side in ("before", "after")]
    head = html.Thead(html.Tr([html.Th(), html.Th(), *titles, html.Th("Change")]))
    total = row("All", before.total(), after.total(), [])
    when = (
        f"as opened, and after step {position:,}" if position else "as opened. No step is taken yet"
    )
    table = html.Table([head, html.Tbody([total, *rows])], id="op-counts")
    return [aside(f"The model {when}."), table, *links]
