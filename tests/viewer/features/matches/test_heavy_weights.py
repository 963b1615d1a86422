"""A model with gigabytes of weights opens without reading them."""

import pytest
from onnx import TensorProto, parser

from passlens.core.graph import Tensor
from passlens.viewer.server.app import render
from tests.viewer.driving import act, session_on

SIDE = 20_000
TEXT = f"""<ir_version: 8, opset_import: ["" : 18]>
g (float[1,{SIDE}] x) => (float[1,{SIDE}] y) <float half = {{0.5}}> {{
    same = Identity(x) product = MatMul(same, w) y = Mul(product, half) }}"""


@pytest.fixture
def session(tmp_path):
    with (tmp_path / "m.data").open("wb") as hollow:
        hollow.truncate(4 * SIDE * SIDE)
    model = parser.parse_model(TEXT)
    weight = model.graph.initializer.add(name="w", data_type=TensorProto.FLOAT, dims=[SIDE, SIDE])
    weight.data_location = TensorProto.EXTERNAL
    weight.external_data.add(key="location", value="m.data")
    (tmp_path / "m.onnx").write_bytes(model.SerializeToString())
    return session_on(tmp_path / "m.onnx")


@pytest.fixture(autouse=True)
def reads(monkeypatch):
    """Each large tensor that is asked for, and refused."""
    asked, array = [], Tensor.array

    def guarded(tensor):
        if tensor.size > SIDE:
            asked.append(tensor)
            raise MemoryError
        return array.fget(tensor)

    monkeypatch.setattr(Tensor, "array", property(guarded))
    return asked


def test_nothing_is_matched_or_checked_unasked(session, reads):
    assert "Find all matches" in str(render(session))
    assert len(session.scene.sheet.placed) == 5
    assert (reads, session.busy, session.checks.pending) == ([], False, False)


def test_a_chosen_pass_is_counted_and_can_be_applied(session, reads):
    act(session, "choose-pass", "remove-identity")
    assert len(session.listing) == 1
    assert list(session.matches.counts) == ["remove-identity"]
    assert not reads
    act(session, "apply")
    assert session.graph.op_counts() == {"MatMul": 1, "Mul": 1}


def test_all_are_counted_on_request(session):
    act(session, "count-all")
    assert session.matches.counts.keys() == {each.name for each in session.matches.passes}
    assert session.matches.upcoming.pass_name == "remove-identity"
