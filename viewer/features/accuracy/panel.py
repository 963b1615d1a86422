"""The table on the left, the outputs and the plot above the graph, and the selection's noise."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

from dash import html
from dash.development.base_component import Component

from passlens.core.accuracy.report import NodeAccuracy, OutputAccuracy, Report, db_text
from passlens.core.wording import counted
from passlens.viewer.features.accuracy import charts
from passlens.viewer.features.accuracy.measurement import Measurement, local_text
from passlens.viewer.features.accuracy.state import AccuracyState, diff_target
from passlens.viewer.features.accuracy.table import name_of, share_text, table
from passlens.viewer.features.checks.state import problem_of
from passlens.viewer.scene.nesting import Nest
from passlens.viewer.session.session import Session
from passlens.viewer.widgets import Panel, Slot, aside, button, link, sends, setting_field

_MOST_NAMES = 30
_MOST_IN_SCOPE = 8


def render(session: Session) -> html.Section:
    state = session.accuracy
    if state is None:
        offer = [button("accuracy")] if diff_target(session) else []
        return html.Section(offer, id="accuracy", className="")
    back = [link("Back to the diff", "leave-accuracy")] if state.diff else []
    parts: list[Component] = [html.Div([html.H2("Accuracy"), *back], className="heading")]
    if shown := state.shown:
        parts += [
            html.Div(_caveats(shown), id="noise-caveats"),
            *table(session, shown, state.order, state.subject),
            _cure(state, shown),
        ]
    elif state.measuring and not state.measuring.active and not state.measuring.cancelled:
        parts.append(html.P(_sentence(problem_of(state.measuring)), className="problem"))
    else:
        parts.append(aside("The nodes are listed here once they are measured."))
    look = "in-use stale" if state.measuring else "in-use"
    return html.Section(parts, id="accuracy", className=look)


def render_plot(session: Session) -> html.Div:
    state, parts = session.accuracy, []
    if state and (shown := state.shown):
        parts = [charts.depth_plot(shown).draw(state.subject), charts.legend(shown)]
    look = "" if state is None else "in-use stale" if state.measuring else "in-use"
    return html.Div(parts, id="depth", className=look)


def narration(session: Session, state: AccuracyState) -> list[Component]:
    """The outputs' ratio, beside the worst node or the work in hand."""
    return [
        html.Div(_outputs(session, state), id="noise-outputs", role="status"),
        html.Div(_news(state), id="noise-news"),
    ]


def details(state: AccuracyState) -> html.Section:
    """It takes the place of the current pass."""
    if scope := state.scope:
        title, figure, body = _scope(state, scope)
    elif node := state.subject:
        title, figure, body = node.op, local_text(node), _node(state, node)
    else:
        hint = "Select a node, a folded box, a row or a point to see its noise."
        title, figure, body = "Noise", "", [aside(hint)]
    heading = html.Div([html.H2(title), html.Strong(figure)], className="heading")
    return html.Section([heading, html.Div(body, id="noise", className="body")], id="match")


def _outputs(session: Session, state: AccuracyState) -> list[Component]:
    history = session.history
    now, start = state.outputs.get(history.last), state.outputs.get(None)
    earlier = history.steps[history.position - 2] if history.position > 1 else None
    before = state.outputs.get(earlier) if history.position else None
    ratios = [*([_worst_of(before)] if before else []), _worst_of(now) if now else "…"]
    notes = []
    if now and len(now) > 1:
        notes.append(f"the worst of {len(now):,}")
    if earlier and start:
        notes.append(f"{_worst_of(start)} at the start")
    each = "\n".join(f"{output.name}: {output}" for output in (now or ())[:_MOST_NAMES])
    return [
        html.Strong(f"Outputs: {' → '.join(ratios)}", title=each),
        html.Small(", ".join(notes) or "signal to noise; higher is better", title=each),
    ]


def _worst_of(outputs: Sequence[OutputAccuracy]) -> str:
    if ratios := [each.db for each in outputs if each.db is not None]:
        return db_text(min(ratios), " dB")
    return str(max(outputs, key=lambda each: each.changed or 0))


def _news(state: AccuracyState) -> list[Component]:
    if state.at_work:
        caption, share = state.progress.caption, state.progress.share
        bar = html.Progress(id="noise-bar", value=f"{share:.3f}" if share else None, max="1")
        said = html.Small(caption, id="noise-doing", title=caption)
        return [html.Div([said, bar]), button("stop-accuracy")]
    if job := state.measuring:
        why = "it was stopped" if job.cancelled else problem_of(job)
        problem = [html.Span("Not measured"), html.Small(why, title=why)]
        return [html.Div(problem, role="alert", className="failed"), button("measure")]
    worst = state.shown.report.worst if state.shown else None
    if worst is None:
        return [html.Div("No node adds noise" if state.shown else "Measuring")]
    name = html.A(name_of(worst.name), role="link", tabIndex=0, **sends("show-noise", worst.id))
    line = html.Div([html.Span(f"Worst, {local_text(worst)}:"), name], className="named")
    return [html.Div([line, html.Small(worst.cause, title=worst.cause)])]


def _caveats(shown: Measurement) -> list[Component]:
    report: Report = shown.report
    parts: list[Component] = [html.P(f"⚠ {_sentence(text)}") for text in report.warnings]
    sides = ("the original", report.unpaired), ("this model", report.unpaired_after)
    for side, names in sides:
        if names:
            more = [f"and {len(names) - _MOST_NAMES:,} more"] if names[_MOST_NAMES:] else []
            summary = html.Summary(f"Not paired: {counted(len(names), 'node')} of {side}")
            listed = [html.Div(name) for name in (*names[:_MOST_NAMES], *more)]
            parts.append(html.Details([summary, *listed]))
    return parts


def _cure(state: AccuracyState, shown: Measurement) -> html.Div:
    if state.accuracy.is_across_formats:
        return html.Div(html.Small("Keeping in float does not apply across formats."), id="cure")
    search = [
        html.Label("Reach", htmlFor="target-db"),
        setting_field("target-db", "30", state.target),
        html.Span("dB"),
        button("search-cure", disabled=bool(state.curing or state.measuring)),
    ]
    kept: list[Component] = []
    if shown.kept:
        names = state.accuracy.quantiser_names(shown.kept)
        data: dict[str, Any] = {"data-copy": json.dumps(names, ensure_ascii=False)}
        hint = "Copy the names, for the quantiser's nodes_to_exclude"
        kept = [
            html.Span(f"{len(shown.kept):,} kept in float", title="\n".join(names[:_MOST_NAMES])),
            html.Button("Copy list", title=hint, disable_n_clicks=True, **data),
            html.Button("Save model", **sends("save")),
        ]
    parts = [
        html.Div(search),
        html.Small(state.outcome, id="cure-outcome", role="status"),
        html.Div(kept, id="kept"),
    ]
    return html.Div(parts, id="cure")


def _node(state: AccuracyState, node: NodeAccuracy) -> list[Component]:
    figures = [
        ("total", db_text(node.total_db, " dB")),
        ("clipped", share_text(node.clipped) or "0"),
    ]
    if node.underflow:
        figures.append(("become 0", share_text(node.underflow)))
    if node.weights:
        figures.append(("weights", db_text(min(each.db for each in node.weights), " dB")))
    is_kept = state.shown is not None and any(each.id == node.id for each in state.shown.kept)
    cause = _sentence(node.cause)
    if is_kept:
        still = f", but its result is still rounded. {cause}" if cause else "."
        cause = f"It is kept in float{still}"
    cells = [html.Div([html.Small(name), html.Span(text)]) for name, text in figures]
    return [
        name_of(node.name),
        html.P(cause, id="noise-cause"),
        _keeping(state, is_kept=is_kept),
        html.Div(cells, className="figures"),
        html.Div(_histograms(state), id="noise-values"),
    ]


def _keeping(state: AccuracyState, *, is_kept: bool = False) -> html.Div:
    waits = bool(state.curing or state.measuring)
    buttons = [
        button("keep-in-float", style="primary", disabled=waits or is_kept),
        button("keep-with-readers", "With readers", disabled=waits),
    ]
    return html.Div([] if state.accuracy.is_across_formats else buttons, id="keeping")


def _histograms(state: AccuracyState) -> Component:
    job = state.histograms
    if job is None or job.active:
        return aside("Counting its values…" if job or state.at_work else "")
    return charts.histograms(job.result) if job.result else aside(_sentence(problem_of(job)))


def _scope(state: AccuracyState, scope: Nest) -> tuple[str, str, list[Component]]:
    noisy = state.noisy_in(scope)
    if not (noisy and state.shown):
        return "Scope", "", [name_of(scope.name), aside("No node in it adds noise.")]
    rows = [
        html.Div(
            [
                html.Span(className=f"swatch heat-{state.shown.level(node)}"),
                name_of(node.name),
                html.Span(local_text(node)),
            ],
            className="named",
            role="link",
            tabIndex=0,
            **sends("show-noise", node.id),
        )
        for node in noisy[:_MOST_IN_SCOPE]
    ]
    body: list[Component] = [
        name_of(scope.name),
        html.P(_sentence(noisy[0].cause), id="noise-cause"),
        _keeping(state),
        html.H3(f"{counted(len(noisy), 'noisy node')}, worst first"),
        *rows,
    ]
    return "Scope", local_text(noisy[0]), body


def _sentence(text: str) -> str:
    return text and f"{text[0].upper()}{text[1:]}."


PANELS = (
    Panel("accuracy", Slot.LEFT, render, rank=1),
    Panel("depth", Slot.ABOVE_GRAPH, render_plot, rank=2),
)
