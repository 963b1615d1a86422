import pytest

from passlens.core.debugger import load
from passlens.viewer.server.app import render
from tests.core.formats.pairs import write_pair
from tests.viewer.driving import act, finish, session_on


@pytest.fixture(params=["m.onnx", "m.xml"])
def model(request, tmp_path):
    write_pair(tmp_path / request.param)
    return tmp_path / request.param


def test_lost_weights_are_told_once_and_stay_marked(model):
    session = session_on(model)
    assert session.notice is None
    session.debugger.edit.bypass("r")
    model.with_suffix(".bin").write_bytes(b"")
    finish(session)
    assert session.notice.is_error
    assert "m.bin has changed" in session.notice.text
    act(session, "dismiss")
    assert session.notice is None
    assert "m.bin has changed" in str(render(session))
    session.autosave.close()
    assert not session.autosave.problem
    write_pair(model)
    assert session_on(model).autosave.offer.by_hand == 1


def test_replaced_files_are_told_and_the_old_model_is_saved(model):
    session = session_on(model)
    write_pair(model.with_stem("new"), 7).replace(model.with_suffix(".bin"))
    finish(session)
    assert (session.notice.text, session.notice.is_error) == ("m.bin has changed on disk.", False)
    act(session, "save-as", f"out{model.suffix}")
    assert set(load(model.with_stem("out")).node("w").data.array.tolist()) == {1}
