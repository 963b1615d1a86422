"""The lessons in the Open dialog."""

from dash import html

from passlens.viewer.examples import LESSONS
from passlens.viewer.panels.controls import sends


def cards() -> html.Div:
    return html.Div(
        [
            html.Div(
                [html.Strong(lesson.title), html.Small(lesson.about), html.Code(lesson.name)],
                role="link",
                tabIndex=0,
                **sends("open-lesson", lesson.name),
            )
            for lesson in LESSONS.values()
        ],
        className="gallery",
    )
