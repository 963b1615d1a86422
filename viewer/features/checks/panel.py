"""The count of verdicts, the way into a bisection, and the dialog for the checks' inputs."""

from dash import html
from dash.development.base_component import Component

from passlens.core.graph import Shape
from passlens.core.graph.dims import name_of
from passlens.core.graph.ends import model_inputs
from passlens.viewer.features.checks.actions import INPUTS_DIALOG, TOLERANCE_DIALOG
from passlens.viewer.features.checks.check_tab import SIGNS
from passlens.viewer.session.session import Session
from passlens.viewer.widgets import Panel, Slot, aside, button, link, sends, setting_field

_MOST_FEEDS = 12


def render(session: Session) -> html.Section:
    verdicts, on = session.checks.verdicts, session.checks.switches.background
    counts = [
        html.A(
            f"{sign} {verdicts.counts[verdict]:,} {verdict}",
            id=f"count-{verdict}",
            className=verdict if verdicts.counts[verdict] else "none",
            title=f'Go to the next step whose verdict is "{verdict}"',
            role="link",
            tabIndex=0,
            **sends("show-verdict", verdict),
        )
        for verdict, sign in SIGNS.items()
    ]
    if not on:
        state: Component = link("Checks are off", "check-in-background")
    else:
        state = html.Span(f"{verdicts.waiting:,} to check" if verdicts.waiting else "")
    words = [html.Div(counts, className="counts"), html.Small(state, id="checks-left")]
    if tolerance := session.verification.tolerance:
        words.append(html.Small(link(str(tolerance), "tolerance"), id="checks-tolerance"))
    parts = [html.Div(words), button("bisect", disabled=session.running is not None)]
    return html.Section(parts, id="checks", className="" if session.history.steps else "unused")


def inputs_form(session: Session) -> list[Component]:
    settings = session.verification.settings
    feeds, dims = (settings.feeds, settings.dims) if settings else ({}, {})
    cells: list[Component] = []
    for name, array in list(feeds.items())[:_MOST_FEEDS]:
        cells += [html.Dt(name), html.Dd(html.Code(f"{array.dtype}{Shape(array.shape)}"))]
    if len(feeds) > _MOST_FEEDS:
        cells += [html.Dt("…"), html.Dd(f"and {len(feeds) - _MOST_FEEDS:,} more")]
    picker = [button("pick-files", "Choose an .npz"), html.Span("or drop it on the page")]
    if feeds:
        picker[1] = html.Button("Use generated inputs", **sends("clear-feeds"))
    parts: list[Component] = [
        html.H3("Feeds"),
        html.Dl(cells) if feeds else html.P("Inputs are generated. Give real ones by input name."),
        html.Div(picker, className="picker"),
        html.H3("Sizes"),
    ]
    if not (names := _free_dimensions(session)):
        return [*parts, aside("No input has a named dimension.")]
    text = ", ".join(f"{name}={size}" for name, size in dims.items())
    return [
        *parts,
        html.Label(f"Each is tried at two sizes unless fixed: {', '.join(names)}", htmlFor="dims"),
        setting_field("dims", f"{names[0]}=8", text),
        html.Div(
            html.Button("Set sizes", className="primary", **sends("set-dims")), className="answers"
        ),
    ]


def tolerance_form(session: Session) -> list[Component]:
    tolerance = session.verification.tolerance
    rtol, atol = (tolerance.rtol, tolerance.atol) if tolerance else (None, None)
    return [
        html.P(
            ["A float passes if it moves by at most ", html.Code("atol + rtol * |before|"), "."]
        ),
        html.Label("Relative (rtol)", htmlFor="rtol"),
        setting_field("rtol", "such as 1e-3", "" if rtol is None else str(rtol)),
        html.Label("Absolute (atol)", htmlFor="atol"),
        setting_field("atol", "such as 1e-5", "" if atol is None else str(atol)),
        aside("With both empty, checks allow for rounding alone."),
        html.Div(
            html.Button("Check again", className="primary", **sends("set-tolerance")),
            className="answers",
        ),
    ]


def _free_dimensions(session: Session) -> list[str]:
    stated = (node.outputs[0].stated for node in model_inputs(session.graph))
    sizes = (size for fact in stated if fact for size in fact.shape or ())
    return sorted({name for s in sizes if not isinstance(s, int) and (name := name_of(s))})


PANELS = (Panel("checks", Slot.BOTTOM, render, rank=1),)
DIALOGS = {INPUTS_DIALOG: inputs_form, TOLERANCE_DIALOG: tolerance_form}
