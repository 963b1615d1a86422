"""Choosing among the graphs of one recording."""

import io

import onnx
import onnx.parser
import pytest
from playwright.sync_api import expect

import passlens
from passlens.core.debugger import fork, load
from passlens.core.trace.siblings import numbered
from passlens.viewer.features.sharing.link import Link
from passlens.viewer.session.session import Session
from tests.viewer.driving import act, identities, press, rest, session_on


def drop(model):
    for node in [each for each in model.graph.node if each.op_type == "Identity"]:
        reader = next(each for each in model.graph.node if node.output[0] in each.input)
        reader.input[0] = node.input[0]
        model.graph.node.remove(node)


def record(folder):
    texts = [identities(folder / "chain.onnxtxt", count).read_text() for count in (1, 3, 2)]
    onnx.save(onnx.parser.parse_model(texts[0]), folder / "encoder.onnx")
    with passlens.record() as recording:
        drop(onnx.load(folder / "encoder.onnx"))
        drop(onnx.parser.parse_model(texts[1]))
        drop(onnx.parser.parse_model(texts[2]))
    return recording


def save(recording, first):
    for number, debugger in enumerate(recording.debuggers, start=1):
        debugger.save_trace(numbered(first, number))
    return first


@pytest.fixture
def first(tmp_path):
    return save(record(tmp_path), tmp_path / "run.passlens")


def test_graphs_are_named_in_the_order_of_the_program(tmp_path):
    recording = record(tmp_path)
    counts = [(name, len(each.steps)) for name, each in recording.graphs.items()]
    assert counts == [("encoder.onnx", 1), ("g", 3), ("g (2)", 2)]
    assert recording.debugger is recording.graphs["g"]


def test_a_visitor_gets_a_copy_of_a_graph_in_memory(tmp_path):
    recording = record(tmp_path)
    session = Session(fork(recording.debugger), is_guest=True)
    act(session, "choose-graph", 2)
    act(session, "jump", 1)
    assert (len(session.history.steps), session.history.position) == (2, 1)
    assert len(recording.graphs["g (2)"].steps) == 2


@pytest.mark.parametrize("name", ["run.passlens", "run", "a.3.passlens"])
def test_any_trace_leads_to_the_others(tmp_path, name):
    session = session_on(numbered(save(record(tmp_path), tmp_path / name), 3))
    for number, steps in [(2, 2), (1, 3), (3, 1)]:
        act(session, "choose-graph", number)
        assert (session.notice, len(session.history.steps)) == (None, steps)


def test_switching_loses_nothing(first):
    session = session_on(first)
    act(session, "jump", 1)
    session.debugger.note(1, "look here")
    node = session.debugger.node("t2").id
    act(session, "show-node", node)
    act(session, "choose-graph", 2)
    assert (session.debugger.notes, session.selected) == ({}, None)
    act(session, "open-lesson", "flatten")
    assert "have not saved" in session.dialog.text
    act(session, "choose-graph", 1)
    assert (session.history.position, session.selected) == (1, node)
    assert session.debugger.notes == {1: "look here"}


def test_only_this_recordings_own_traces_are_opened(first, tmp_path):
    record(tmp_path).debuggers[1].save_trace(numbered(first, 2))
    renamed = numbered(first, 3).rename(tmp_path / "odd.passlens")
    for path, number, problem in [
        (first, 2, "run.2.passlens is of another recording"),
        (first, 3, 'cannot open "encoder.onnx": run.3.passlens is not beside this trace'),
        (first, 4, "no graph 4"),
        (renamed, 1, "must be called NAME.3.passlens"),
    ]:
        session = session_on(path)
        act(session, "choose-graph", number)
        assert problem in session.notice.text
        assert session.path == path


def test_a_link_names_the_graph(first):
    session = session_on(first)
    act(session, "open-link", "#graph=2&step=1")
    assert (len(session.history.steps), str(Link.to(session))) == (2, "#graph=2&step=1")


def test_the_traces_can_be_uploaded_together(first):
    session = session_on()
    for path in first.parent.glob("*.passlens"):
        session.file_store.receive("batch", path.name, io.BytesIO(path.read_bytes()))
    act(session, "open-upload", "batch")
    act(session, "choose-graph", 3)
    assert (session.notice, len(session.history.steps)) == (None, 1)


@pytest.mark.slow
def test_on_the_page(visit, first):
    page = visit(load(first))
    expect(page.locator("#graph-list span")).to_have_text(["encoder.onnx", "g", "g (2)"])
    expect(page.locator("#graph-list small")).to_have_text(["1 step", "3 steps", "2 steps"])
    press(page, "Reset")
    for number, place, nodes in [(2, "2 of 2", 2), (1, "0 of 3", 3)]:
        page.click(f"#graph-{number}")
        rest(page)
        expect(page.locator(f"#graph-{number}")).to_have_attribute("aria-selected", "true")
        expect(page.locator("#timeline-place")).to_have_text(place)
        page.wait_for_function(f"graph._cyreg.cy.nodes('[op = \"Tanh\"]').length === {nodes}")
