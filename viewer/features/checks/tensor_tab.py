"""The inspector's tab on the numbers that flow along an edge."""

from dash import html
from dash.development.base_component import Component

from passlens.viewer.features.checks.state import inspected_value, problem_of
from passlens.viewer.features.checks.statistics import Statistics
from passlens.viewer.session.session import Session
from passlens.viewer.widgets import aside, histogram, link


def numbers_of(session: Session) -> list[Component]:
    value, job = inspected_value(session), session.checks.tensor
    if value is None:
        return [aside("It gives no tensor.")]
    name = session.graph[value.node].tensor_name(value.port)
    parts: list[Component] = [html.P(name, className="label")]
    if job is None or job.active:
        parts.append(aside("Computing…"))
    elif (found := job.result or Statistics(problem=problem_of(job))).problem:
        parts.append(html.P(f"Cannot be computed: {found.problem}", className="problem"))
    else:
        settings = session.verification.settings
        source = link("your feeds" if settings and settings.feeds else "generated inputs", "inputs")
        parts += [html.P([html.Code(found.kind), html.Small([" on ", source])]), *_numbers(found)]
        parts += [html.H3("Values"), html.Pre(found.values)] if found.values else []
    return [html.Div(parts, id="tensor")]


def _numbers(found: Statistics) -> list[Component]:
    if not (found.histogram or found.nans or found.infinities):
        return []
    measures = {"min": found.low, "max": found.high, "mean": found.mean}
    counts = {"zeros": found.zeros, "NaN": found.nans, "inf": found.infinities}
    texts = {name: f"{number:.5g}" if found.histogram else "–" for name, number in measures.items()}
    texts |= {name: f"{count:,}" for name, count in counts.items()}
    cells = [html.Div([html.Small(name), html.Span(text)]) for name, text in texts.items()]
    parts: list[Component] = [html.Div(cells, className="figures")]
    if len(found.histogram) > 1:
        width = (found.high - found.low) / len(found.histogram)
        bars = [(f"from {found.low + at * width:.3g}", n) for at, n in enumerate(found.histogram)]
        parts.append(histogram("Histogram of the values", bars, [texts["min"], texts["max"]]))
    return parts
