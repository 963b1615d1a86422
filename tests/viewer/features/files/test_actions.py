import io
import shutil
import zipfile

import pytest

from passlens.core.debugger import load
from passlens.viewer.examples import EXAMPLES, TOUR
from passlens.viewer.features.canvas.focus import take_focus
from passlens.viewer.session.messages import Question
from tests.viewer.driving import act, session_on

IR = TOUR.with_name("resize.xml")


@pytest.fixture
def own_ir(tmp_path):
    for file in (IR, IR.with_suffix(".bin")):
        shutil.copy(file, tmp_path)
    return tmp_path / IR.name


def upload(session, files):
    for name, content in files.items():
        session.file_store.receive("batch", name, io.BytesIO(content))
    act(session, "open-upload", "batch")


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.path.name)
def test_each_example_opens_with_something_to_do(example):
    session = session_on()
    act(session, "open-example", example.path.name)
    assert session.path == example.path
    assert session.current is not None


def test_a_model_and_its_weights_come_in_together_and_go_out_as_a_zip():
    session = session_on()
    upload(session, {"m.bin": IR.with_suffix(".bin").read_bytes(), "m.xml": IR.read_bytes()})
    assert session.matches.faults == []
    archive = zipfile.ZipFile(session.file_store.download(act(session, "download").key))
    assert archive.namelist() == ["m.rewritten.bin", "m.rewritten.xml"]


def test_a_model_without_its_weights_opens_with_the_fault_marked():
    session = session_on()
    upload(session, {"m.xml": IR.read_bytes()})
    assert "m.bin" in session.matches.faults[0].message
    assert "fault" in take_focus(session).marks.values()


@pytest.mark.parametrize(
    "files",
    [{"a.onnx": b""}, {"a.onnx": b"words"}, {"a.txt": b"words"}, {"a.pb": b"1", "b.pb": b"2"}],
)
def test_a_bad_upload_is_named_and_the_open_model_kept(files):
    session = session_on()
    act(session, "step")
    upload(session, files)
    assert next(iter(files)) in session.notice.text
    assert "upload-" not in session.notice.text
    assert (session.path, session.history.position) == (
        TOUR,
        1,
    )


def test_opening_asks_before_it_drops_manual_work():
    session = session_on()
    act(session, "skip")
    act(session, "open-example", IR.name)
    assert isinstance(session.dialog, Question)
    assert session.path == TOUR
    act(session, "confirm")
    assert session.path == IR


def test_saving_goes_beside_the_original(own_ir):
    session = session_on(own_ir)
    act(session, "run-all")
    act(session, "save-as", "new.xml")
    saved = load(own_ir.with_name("new.xml")).graph
    assert saved.op_counts() == {"Interpolate": 1, "Sigmoid": 1, "Tanh": 1}
    names = sorted(file.name for file in own_ir.parent.iterdir())
    assert names == ["new.bin", "new.xml", "resize.bin", "resize.xml"]


@pytest.mark.parametrize("existing", ["new.xml", "new.bin"])
def test_saving_asks_before_it_replaces_any_file(own_ir, existing):
    precious = own_ir.with_name(existing)
    precious.write_bytes(b"precious")
    session = session_on(own_ir)
    act(session, "save-as", "new.xml")
    assert existing in session.dialog.text
    assert precious.read_bytes() == b"precious"
    act(session, "confirm")
    assert precious.read_bytes() != b"precious"


@pytest.mark.parametrize("name", ["resize.xml", "../up.xml", "", "other.onnx"])
def test_a_bad_name_saves_nothing(own_ir, name):
    session = session_on(own_ir)
    act(session, "save-as", name)
    assert session.notice.is_error
    assert len(list(own_ir.parent.iterdir())) == 2
    assert own_ir.read_bytes() == IR.read_bytes()


def test_the_writers_notes_are_shown():
    session = session_on()
    act(session, "run-all")
    act(session, "download")
    assert any("Interpolate" in note for note in session.notice.notes)
