import pytest
from playwright.sync_api import expect

from tests.core.formats.test_archives import IR, LAYOUTS, zipped
from tests.viewer.driving import act, session_on
from tests.viewer.features.files.test_actions import upload
from tests.viewer.features.files.test_questions import with_external_data


def test_open_takes_the_zip_that_download_made(visit, tmp_path):
    page = visit(IR)
    with page.expect_download() as download:
        page.keyboard.press("d")
    download.value.save_as(path := tmp_path / download.value.suggested_filename)
    page.set_input_files("#file-picker", path)
    expect(page.locator("#model-name")).to_have_text("resize.rewritten.xml")
    expect(page.locator("#faults")).to_be_hidden()


def test_external_data_comes_back_from_its_zip(tmp_path):
    session = session_on(with_external_data(tmp_path))
    archive = session.file_store.download(act(session, "download").key)
    assert archive.suffix == ".zip"
    upload(session, {archive.name: archive.read_bytes()})
    assert (session.path.name, session.faults) == ("m.rewritten.onnx", [])


@pytest.mark.parametrize("layout", ["macos", "windows"])
def test_a_zip_with_a_top_folder_opens(tmp_path, layout):
    session = session_on()
    upload(session, {"m.zip": zipped(tmp_path / "m.zip", LAYOUTS[layout]).read_bytes()})
    assert (session.path.name, session.faults) == ("m.xml", [])


def test_a_trace_opens_whether_it_is_zipped_or_only_named_so(tmp_path):
    session = session_on()
    act(session, "step")
    trace = session.file_store.download(act(session, "download-trace").key).read_bytes()
    for content in (trace, zipped(tmp_path / "t.zip", {"t.passlens": trace}).read_bytes()):
        other = session_on()
        upload(other, {"t.zip": content})
        assert other.history.position == 1
