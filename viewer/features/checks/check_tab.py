"""The tab on the check of the previewed match, or else of the last step."""

from dash import html
from dash.development.base_component import Component

from passlens.core.verify.check import Check
from passlens.core.verify.compare import Agreement, Difference
from passlens.viewer.features.checks.bisecting import headline_of
from passlens.viewer.features.checks.state import check_of
from passlens.viewer.session.session import Session
from passlens.viewer.widgets import aside, button, histogram, link

SIGNS = {
    Agreement.EXACT: "✓",
    Agreement.ROUNDING: "≈",
    Agreement.DIFFERS: "≠",
    Agreement.UNCHECKED: "?",
}
_CHECKING = "checking…"


def title(session: Session) -> tuple[str, str]:
    """The pass whose rewrite is checked, and which rewrite that is."""
    history = session.history
    if match := session.previewed:
        return match.pass_name, "in preview"
    return (history.last.pass_name, f"step {history.position:,}") if history.last else ("Check", "")


def content(session: Session) -> list[Component]:
    checks, last = session.checks, session.history.last
    change = session.previewed or last
    can_write = change is not None and bool(change.delta) and not checks.is_reproducing
    controls = [button("reproduce", disabled=not can_write), button("check-whole", "Whole model")]
    body: list[Component] = []
    if change is last and last and last.source and last.source.stack:
        body.append(
            html.P(["Made at ", link(str(last.source.stack[0]), "source")], id="check-source")
        )
    if checks.whole is not None:
        body += [*_report(check_of(checks.whole), "Whole model: "), html.H3("This rewrite")]
    search, own = checks.bisection, _own(session)
    if search and (found := search.result) and search.about is change:
        if found.first_bad is None:
            said = [html.Strong(headline_of(found)), html.P(found.summary)]
            look = f"verdict {found.check.verdict}"
            body += [html.Div(said, className=look), *_details(found.check), html.H3("This step")]
        elif found.check is not checks.verdicts.of(session.history.position):
            own = _report(found.check)  # it may be one that only the model's outputs show
    tolerance = link(str(session.verification.tolerance or "rounding only"), "tolerance")
    return [
        html.Div(controls, className="controls"),
        html.P(["Tolerance: ", tolerance], id="check-tolerance"),
        html.Div([*body, *own], id="check", className="body"),
    ]


def match_verdict(session: Session) -> Component:
    """One line, whatever it says, so that nothing moves when the verdict comes."""
    if check := check_of(session.checks.match):
        verdict = link(f"{SIGNS[check.verdict]} {check.verdict}", "match-check")
        return html.Span(verdict, id="match-check", className=check.verdict, title=str(check))
    text = _CHECKING if session.checks.match else link("check now", "match-check")
    return html.Span(text, id="match-check", className="aside", title="")


def _own(session: Session) -> list[Component]:
    history, checks = session.history, session.checks
    change = session.previewed or history.last
    if change is None:
        return [aside("Preview a rewrite or take a step to see whether it keeps the numbers.")]
    if not change.delta:
        return [aside("It changes nothing, so there is nothing to check.")]
    if session.previewed:
        return _report(check_of(checks.match))
    check = checks.verdicts.of(history.position)
    if check is None and not (session.checks.switches.background or checks.holds_up_run):
        return [aside("Checking is off."), link("Switch it on", "check-in-background")]
    return _report(check)


def _report(check: Check | None, prefix: str = "") -> list[Component]:
    if check is None:
        return [html.Div(prefix + _CHECKING, className="verdict", role="status")]
    said = [
        html.Strong(f"{prefix}{SIGNS[check.verdict]} {check.verdict}"),
        html.P(check.reason or ("Every value is the same." if check.passed else "")),
    ]
    return [html.Div(said, className=f"verdict {check.verdict}", role="status"), *_details(check)]


def _details(check: Check) -> list[Component]:
    if check.verdict is not Agreement.DIFFERS:
        return []
    found = check.difference
    facts = {"tensor": check.tensor, "before": found.before, "after": found.after}
    cells = [c for k, v in facts.items() if v for c in (html.Dt(k), html.Dd(html.Code(v)))]
    parts: list[Component] = [html.Dl(cells)]
    if found.histogram:
        parts += [html.H3("Elements by relative error"), _errors(found)]
    if found.worst:
        head = html.Tr([html.Th(name) for name in ("element", "before", "after")])
        rows = [
            html.Tr([html.Td(_text(cell)) for cell in (list(e.index), e.before, e.after)])
            for e in found.worst
        ]
        parts += [html.H3("Worst elements"), html.Table([html.Thead(head), html.Tbody(rows)])]
    return parts


def _errors(found: Difference) -> Component:
    counts = dict(found.histogram)
    exponents = range(min(*counts, -7), max(*counts, 0) + 1)
    bars = [("equal", found.size - sum(counts.values()))]
    bars += [(f"about 1e{exponent}", counts.get(exponent, 0)) for exponent in exponents]
    stride = 1 + len(exponents) // 6
    axis = [f"1e{e}" if (exponents[-1] - e) % stride == 0 else "" for e in exponents]
    return histogram("Histogram of the error", bars, ["0", "", *axis[1:]])


def _text(cell: object) -> str:
    return f"{cell:.6g}" if isinstance(cell, float) else str(cell)[:80]
