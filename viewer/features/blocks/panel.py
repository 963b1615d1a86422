"""The strip above the graph, and the dialog that shows an odd block beside a usual one."""

from base64 import b64encode
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, groupby
from typing import Any

from dash import html
from dash.development.base_component import Component

from passlens.core.blocks.contrast import Contrast
from passlens.core.blocks.strip import Cell, Site, State, Strip, counts_text
from passlens.core.process.tasks import StillRunning
from passlens.viewer.export.contrast import contrast_svgs
from passlens.viewer.export.palette import Theme
from passlens.viewer.features.blocks.actions import CONTRAST_DIALOG
from passlens.viewer.features.blocks.state import RepeatedBlocks
from passlens.viewer.session.session import Session
from passlens.viewer.widgets import Panel, Slot, aside, button, link, sends

_MOST_SINGLE_CELLS = 12
"""With more blocks than this, neighbours that fare alike share a cell."""
_MOST_FAMILIES = 4
_MOST_RUNS = 24
_MOST_DIFFERENCES = 6
_SIGNS = {
    State.FIRED: "✓",
    State.WILL_FIRE: "▸",
    State.SKIPPED: "○",
    State.REFUSED: "⊘",
    State.FAILED: "!",
    State.MISSED: "✗",
    None: "–",
}


def render(session: Session) -> html.Div:
    state = session.state(RepeatedBlocks)
    state.follow(session)
    if not state.is_shown:
        return html.Div([], id="blocks")
    strips, name = state.strips, state.tally.pass_name if state.tally else ""
    counts: Counter[State] = Counter()
    for strip in strips:
        counts.update(strip.counts)
    summary = counts_text(counts) or ("no match in any repeated block" if name else "")
    parts = [
        html.Strong(name or "Repeated blocks", id="blocks-pass", title=name),
        html.Div(_families(strips), id="blocks-cells"),
        html.Small(summary, id="blocks-counts"),
    ]
    return html.Div(parts, id="blocks")


def _families(strips: Sequence[Strip]) -> list[Component]:
    """Of many families, those with an odd block come first."""
    starts = list(accumulate((len(strip.odd) for strip in strips), initial=0))
    chosen = sorted(sorted(range(len(strips)), key=lambda at: not strips[at].odd)[:_MOST_FAMILIES])
    merges = sum(len(strips[at].cells) for at in chosen) > _MOST_SINGLE_CELLS
    parts: list[Component] = []
    for at in chosen:
        family = strips[at].family.name
        parts.append(html.Small(family, title=family, className="family"))
        parts += _cells(strips[at], starts[at], merges=merges)
    if more := len(strips) - len(chosen):
        parts.append(html.Small(f"+{more:,} more"))
    return parts


def _cells(strip: Strip, first_odd: int, *, merges: bool) -> list[Component]:
    runs = [[cell] for cell in strip.cells]
    if merges:
        runs = [list(run) for _, run in groupby(strip.cells, lambda c: (c.state, bool(c.odd)))]
    cells: list[Component] = []
    for run in runs[:_MOST_RUNS]:
        cells.append(_cell(run, first_odd))
        first_odd += sum(len(cell.odd) for cell in run)
    return [*cells, html.Small("…")] if len(runs) > _MOST_RUNS else cells


def _cell(run: Sequence[Cell], first_odd: int) -> Component:
    first, last = run[0], run[-1]
    numbers, names = str(first.block.number), first.block.name
    if last is not first:
        numbers, names = f"{numbers}–{last.block.number}", f"{names} to {last.block.name}"
    counts = Counter(site.state for cell in run for site in cell.sites)
    about = f"{names}: {counts_text(counts) or 'no match'}"
    face, look = f"{_SIGNS[first.state]} {numbers}", f"cell {first.state or 'idle'}"
    common: dict[str, Any] = {"title": about, "style": {"--blocks": len(run)}}
    if first.odd:
        events = sends("odd-block", first_odd, label=f"{about}. Show why")
        return html.Button(face, className=f"{look} odd", **common, **events)
    common |= {"aria-label": about, "disable_n_clicks": True}
    return html.Span(face, className=look, role="img", **common)


def _contrast(session: Session) -> list[Component]:
    state = session.state(RepeatedBlocks)
    try:
        found = None if session.running else state.contrast()
    except StillRunning as waiting:
        return [aside(f"{waiting}…")]
    if found is None or state.tally is None:
        return [aside("Running…" if session.running else "No block differs from the others now.")]
    site, count = found.site, len(state.odd)
    headline = f"{_SIGNS[site.state]} {state.tally.pass_name} {site.state.words} in {site.where}"
    said = [html.Strong(headline), html.P(found.reason, id="contrast-reason")]
    controls: list[Component] = []
    if count > 1:
        at = html.Span(f"{state.at + 1:,} of {count:,}", id="contrast-at")
        controls += [button("previous-odd", "‹", "quiet"), at, button("next-odd", "›", "quiet")]
    when = f"as after step {found.position:,}" if found.position else "as the model was opened"
    controls.append(html.Small(f"Both are drawn {when}"))
    if found.node:
        node = found.differences[0].node if found.differences else found.node.id
        controls.append(
            html.Button("Go to the node", className="primary", **sends("go-to-odd", node))
        )
    parts = [
        html.Div(said, id="contrast-verdict", role="status"),
        html.Div(_sides(found), id="contrast-sides"),
        html.Ul(_differences(found), id="contrast-differences"),
        html.Div(controls, id="contrast-controls"),
    ]
    return [html.Div(parts, id="contrast")]


def _differences(found: Contrast) -> list[Component]:
    """One that the reason has said already is not said again."""
    listed = [each for each in found.differences if each.text != found.reason]
    rows: list[Component] = [
        html.Li([html.Small(each.aspect), link(each.text, "go-to-odd", each.node)])
        for each in listed[:_MOST_DIFFERENCES]
    ]
    if more := len(listed[_MOST_DIFFERENCES:]):
        rows.append(html.Li(html.Small(f"and {more:,} more")))
    if found.node and not found.differences:
        rows.append(html.Li(aside("The two have the same ops, attributes, constants and wiring.")))
    return rows


def _sides(found: Contrast) -> list[Component]:
    """Only the browser knows the theme, so it gets both."""
    pictures = {theme: contrast_svgs(found, theme) for theme in Theme}

    def side(at: int, site: Site) -> html.Figure:
        caption = f"{_SIGNS[site.state]} {site.where}: {site.state.words}"
        images = [
            html.Img(src=_address(svgs[at]), alt=f"The nodes of {site.where}", className=theme)
            for theme, svgs in pictures.items()
        ]
        return html.Figure([html.Figcaption(caption, className=site.state), *images])

    return [side(0, found.peer), side(1, found.site)]


def _address(svg: str) -> str:
    return f"data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}"


PANELS = (Panel("blocks", Slot.ABOVE_GRAPH, render, rank=1),)
DIALOGS = {CONTRAST_DIALOG: _contrast}
