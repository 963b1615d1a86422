import io
import shutil
import zipfile

import pytest
from playwright.sync_api import expect

from passlens.viewer.examples import TOUR
from tests.core.dialects.tensorflow.saved_model import models
from tests.viewer.driving import act, press, session_on
from tests.viewer.features.files.test_actions import upload


@pytest.fixture
def folder(tmp_path):
    return models.write(tmp_path / "exported")


def files_of(folder, form):
    files = [file for file in folder.rglob("*") if file.is_file()]
    if form == "zip":
        shutil.make_archive(folder, "zip", folder)
        return {"exported.zip": folder.with_suffix(".zip").read_bytes()}
    if form == "loose":
        return {file.name: file.read_bytes() for file in files}
    return {file.relative_to(folder.parent).as_posix(): file.read_bytes() for file in files}


@pytest.mark.parametrize("form", ["folder", "zip", "loose"])
def test_an_upload_opens_and_its_other_signatures_do_too(folder, form):
    session = session_on()
    upload(session, files_of(folder, form))
    assert sorted(session.graph.functions) == ["dense", "wrapper"]
    for name in ("counts", "branches"):
        act(session, "open-signature", name)
        assert name in session.graph.functions
    assert session.file_store.download(act(session, "download").key).suffix == ".pb"


def test_a_graph_without_its_variables_says_so(folder):
    session = session_on()
    upload(session, {"saved_model.pb": (folder / "saved_model.pb").read_bytes()})
    assert session.notice.text.startswith("saved_model/variables/variables.index is missing")
    assert session.path == TOUR


def test_a_zip_that_swells_is_refused():
    content, session = io.BytesIO(), session_on()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("saved_model.pb", bytes(70 << 20))
    upload(session, {"m.zip": content.getvalue()})
    assert "bytes when unpacked" in session.notice.text


@pytest.mark.slow
def test_a_folder_is_picked_in_the_browser(visit, folder):
    page = visit(TOUR)
    page.set_input_files("#folder-picker", folder)
    expect(page.locator("#model-name")).to_have_text("exported", timeout=30_000)
    press(page, "Open")
    page.locator("#signatures").get_by_text("counts").click()
    expect(page.locator("#notice")).to_contain_text("the signature counts")
