import json

from dash import html
from plotly.io.json import to_json_plotly

from passlens.viewer.features.layout import PANELS
from passlens.viewer.server.updates import plain, updates
from tests.viewer.driving import session_on


def panel(count="1", note="a", **props):
    return plain([html.Div([html.B(count, id="count", **props), html.I(note)], id="panel")])


def test_a_change_goes_to_the_nearest_component_with_an_id():
    assert updates(panel(), panel(count="2")) == {"count": {"children": "2"}}
    assert list(updates(panel(), panel(count="2", note="b"))) == ["panel"]


def test_a_property_that_goes_is_cleared():
    assert updates(panel(title="x"), panel()) == {"count": {"title": None}}


def test_a_tab_that_has_nothing_gets_everything():
    assert updates(None, panel()) == {"panel": panel()[0]["props"]}


def test_plain_components_are_what_dash_would_send():
    session = session_on()
    panels = [panel.render(session) for panel in PANELS]
    assert json.loads(json.dumps(plain(panels))) == json.loads(to_json_plotly(panels))
