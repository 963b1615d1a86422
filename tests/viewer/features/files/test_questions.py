"""What is asked before a model is replaced or written."""

import onnx
import pytest
from playwright.sync_api import expect

from passlens import load
from passlens.viewer.examples import TOUR
from passlens.viewer.session.messages import Question
from passlens.viewer.session.session import Session
from tests.viewer.driving import act, identities, rest, session_on
from tests.viewer.features.editing.test_editing import edit, enter
from tests.viewer.features.files.test_actions import IR, upload

HEADER = '<ir_version: 8, opset_import: ["" : 18, "my" : 1]>'
SUM = "g (float[2] x) => (float[2] y) { [relu] a = Relu(x) [tanh] b = Tanh(a) [sum] y = Add(b, x) }"


def key(page, name):
    page.keyboard.press(name)
    rest(page)


def answer(page, name):
    page.get_by_role("dialog").get_by_role("button", name=name).click()
    rest(page)


def downloaded(page, name, path):
    with page.expect_download() as download:
        answer(page, name)
    download.value.save_as(path)
    return load(path).graph.op_counts()


def with_external_data(folder):
    weights = onnx.helper.make_tensor("w", onnx.TensorProto.FLOAT, [2], bytes(8), raw=True)
    model = onnx.parser.parse_model(f"{HEADER} g (float[2] x) => (float[2] y) {{ y = Add(x, w) }}")
    model.graph.initializer.append(weights)
    path = folder / "m.onnx"
    onnx.save(model, path, save_as_external_data=True, location="m.data", size_threshold=0)
    return path


@pytest.mark.slow
def test_a_model_without_its_weights_replaces_a_history_only_when_asked(visit):
    page = visit(TOUR)

    page.get_by_role("button", name="Step", exact=True).click()
    rest(page)
    before = page.locator("#status").inner_text()
    page.locator("#file-picker").set_input_files(IR)
    expect(page.get_by_role("dialog")).to_contain_text("resize.bin")
    answer(page, "Cancel")
    expect(page.locator("#model-name")).to_have_text(TOUR.name)
    assert page.locator("#status").inner_text() == before
    page.locator("#file-picker").set_input_files(IR)
    answer(page, "Open anyway")
    expect(page.locator("#model-name")).to_have_text(IR.name)


@pytest.mark.parametrize("rewound", [False, True])
def test_the_question_names_missing_external_data(tmp_path, rewound):
    session = session_on()
    act(session, "step")
    act(session, "jump", 0 if rewound else 1)
    upload(session, {"m.onnx": with_external_data(tmp_path).read_bytes()})
    assert "m.data" in session.dialog.text
    assert "upload-" not in session.dialog.text
    assert (session.path, len(session.history.steps)) == (TOUR, 1)


def test_feeds_that_do_not_suit_the_new_model_leave_the_old_one_open():
    session = session_on()
    act(session, "step")
    upload(session, {"m.onnxtxt": f"{HEADER} {SUM}".encode(), "feeds.npz": b"words"})
    assert "feeds.npz" in session.notice.text
    assert (session.path, session.history.position) == (TOUR, 1)


@pytest.mark.parametrize("opening", [("open-example", IR.name), ("open-lesson", "flatten")])
def test_manual_work_that_is_undone_is_asked_about_too(opening):
    session = session_on()
    act(session, "skip")
    act(session, "undo")
    act(session, *opening)
    assert isinstance(session.dialog, Question)
    assert session.path == TOUR


@pytest.mark.slow
def test_downloading_from_an_earlier_step_offers_the_end_or_that_step(visit, tmp_path):
    debugger = load(identities(tmp_path / "m.onnxtxt", 3))
    debugger.run()
    page = visit(debugger)
    page.locator("#search-box").fill("i1")
    rest(page)
    page.locator("#search-box").press("Enter")
    rest(page)
    key(page, "d")
    expect(page.get_by_role("dialog")).to_contain_text("step 2 of 3")
    assert downloaded(page, "this step", tmp_path / "a.onnxtxt") == {"Identity": 1, "Tanh": 3}
    key(page, "d")
    assert downloaded(page, "the end", tmp_path / "b.onnxtxt") == {"Tanh": 3}


@pytest.mark.parametrize(("choice", "left"), [("confirm", 0), ("answer-otherwise", 2)])
def test_saving_from_an_earlier_step_asks_the_same(tmp_path, choice, left):
    session = session_on(identities(tmp_path / "m.onnxtxt", 3))
    act(session, "run-all")
    act(session, "jump", 1)
    act(session, "save-as", "out.onnx")
    assert "step 1 of 3" in session.dialog.text
    assert not (tmp_path / "out.onnx").exists()
    act(session, choice)
    assert load(tmp_path / "out.onnx").graph.op_counts().get("Identity", 0) == left


@pytest.mark.slow
def test_a_model_that_an_edit_broke_is_marked_and_saved_only_when_asked(visit, tmp_path):
    (path := tmp_path / "m.onnxtxt").write_text(f"{HEADER} {SUM}")
    page = visit(path)
    edit(page, "relu")
    enter(page, "Op to insert", "Cast(to=float16)")
    key(page, "Escape")
    expect(page.locator("#faults")).to_contain_text("sum cannot run")
    key(page, "w")
    answer(page, "Save file")
    expect(page.get_by_role("dialog")).to_contain_text("sum cannot run")
    expect(page.get_by_role("dialog").locator("input")).to_have_count(0)
    assert list(tmp_path.glob("*.rewritten.*")) == []
    answer(page, "Save anyway")
    assert (tmp_path / "m.rewritten.onnxtxt").exists()
    key(page, "d")
    assert "Cast" in downloaded(page, "Download anyway", tmp_path / "a.onnxtxt")
    expect(page.locator("#faults")).to_contain_text("sum cannot run")
    page.get_by_role("button", name="Undo", exact=True).click()
    expect(page.locator("#faults")).to_be_hidden()


def test_the_end_is_asked_about_if_it_is_broken(tmp_path):
    (path := tmp_path / "m.onnxtxt").write_text(f"{HEADER} {SUM}")
    session = session_on(path)
    session.debugger.edit.insert("a", "Cast(to=float16)")
    act(session, "undo")
    assert act(session, "download") is None
    assert act(session, "confirm") is None
    assert "sum cannot run" in session.dialog.text
    assert session.file_store.download(act(session, "confirm").key).exists()


def test_a_step_that_is_known_to_change_the_results_is_asked_about_while_in_force(tmp_path):
    (path := tmp_path / "m.onnxtxt").write_text(f"{HEADER} {SUM}")
    debugger = load(path, rewrites=["Relu(x) => Neg(x)"])
    (step,) = debugger.run()
    session = Session(debugger)
    session.checks.verdicts.record(1, step, debugger.check(1))
    act(session, "save-as", "out.onnx")
    assert session.dialog.text == f"Step 1, {step.pass_name}, changes the model's results."
    assert not (tmp_path / "out.onnx").exists()
    act(session, "close")
    act(session, "undo")
    act(session, "download")
    assert act(session, "answer-otherwise") is not None


def test_an_edit_by_hand_may_change_the_results_unasked(tmp_path):
    (path := tmp_path / "m.onnxtxt").write_text(f"{HEADER} {SUM}")
    session = session_on(path)
    step = session.debugger.edit.insert("a", "Neg")
    session.checks.verdicts.record(1, step, session.debugger.check(1))
    assert act(session, "download") is not None


def test_a_model_that_a_rule_broke_is_asked_about_before_any_check(tmp_path):
    (path := tmp_path / "m.onnxtxt").write_text(f"{HEADER} {SUM}")
    (rules := tmp_path / "rules.py").write_text(
        "from passlens import op, rule, value\n"
        "@rule(op('Relu', value('x')))\n"
        "def halve(m, edit):\n"
        "    edit.replace(m.root, 'Cast', m.x, to=10)\n"
    )
    session = Session(load(path, rules=[rules]))
    act(session, "step")
    assert act(session, "download") is None
    assert session.dialog.text.startswith("A rule has broken this model: sum cannot run")
