"""A histogram, made of plain boxes."""

from collections.abc import Sequence
from typing import Any

from dash import html


def histogram(name: str, bars: Sequence[tuple[str, int]], axis: Sequence[str]) -> html.Div:
    """Each bar is a description and a count. The labels of `axis` are spread out below."""
    most = max(max(count for _, count in bars), 1)
    columns = [
        html.Div(
            html.Div(style={"height": f"max({2 * bool(count)}px, {count / most:.1%})"}),
            title=f"{about}: {count:,}",
            disable_n_clicks=True,
        )
        for about, count in bars
    ]
    aria: dict[str, Any] = {"aria-label": name}
    labels = html.Div([html.Small(label) for label in axis], className="axis")
    return html.Div(
        [html.Div(columns, className="bars"), labels], className="histogram", role="img", **aria
    )
