import os
from pathlib import Path

import numpy as np
import onnx
import pytest

import passlens
from passlens.core.debugger import fork
from passlens.core.errors import UsageError
from passlens.viewer.examples import TOUR
from tests.onnx_models import model_from_text
from tests.viewer.driving import act, session_on

RULES = """
from pathlib import Path
from passlens import graph_pass

@graph_pass()
def work(graph):
    '''Leaves a sign that the passes have begun.'''
    Path("worked").touch()
"""


def write_model(path, weights, value=1.0):
    model = model_from_text(
        "g (float[1,32] x) => (float[1,32] y) { a = Identity(x) y = MatMul(a, w) }"
    )
    array = np.full((32, 32), value, np.float32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(array, "w"))
    onnx.save(model, path, save_as_external_data=True, location=weights)


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("shots", "empty", "folder.onnx", "side.bin"):
        Path(folder).mkdir()
    write_model("a.onnx", "a.onnx.data")
    for number, value in enumerate((1.0, 1.0, 2.0)):
        write_model(f"shots/{number}.onnx", f"{number}.weights", value)
    for suffix in (".xml", ".bin"):
        Path(f"ir{suffix}").write_bytes(TOUR.with_name(f"resize{suffix}").read_bytes())
    Path("rules.py").write_text(RULES)
    np.savez("feeds.npz", x=np.ones((1, 32), np.float32))
    assert passlens.load("a.onnx").save_trace("t.passlens", embed=False)
    for link in ("soft.onnx", "soft.svg", "soft.passlens"):
        Path(link).symlink_to("a.onnx.data")
    os.link("a.onnx.data", "hard.onnx.data")
    os.link("ir.bin", "hard.bin")
    Path("here").symlink_to(".")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("run a.onnx -o o.onnx --report a.onnx.data", "holds the model's weights"),
        ("run a.onnx -o o.onnx --report a.onnx.data --overwrite", "holds the model's weights"),
        ("run a.onnx -o o.onnx --report here/a.onnx", "is the model that is open"),
        ("run a.onnx -o o.onnx --report rules.py", "holds the rules"),
        ("run a.onnx -o o.onnx --feeds feeds.npz --report feeds.npz", "holds the feeds"),
        ("run a.onnx -o o.onnx --trace soft.passlens", "holds the model's weights"),
        ("run a.onnx -o soft.onnx", "or add --overwrite"),
        ("run a.onnx -o hard.onnx", "would overwrite hard.onnx.data"),
        ("run ir.xml -o hard.xml", "would overwrite hard.bin"),
        ("run ir.xml -o hard.xml --overwrite", "weights; choose another name\n"),
        ("run ir.xml -o o.xml --report ir.bin", "holds the model's weights"),
        ("run t.passlens -o a.onnx", "is the model that is open"),
        ("run t.passlens -o o.onnx --report a.onnx.data", "holds the model's weights"),
        ("run t.passlens -o o.onnx --trace t.passlens", "is a trace that is open"),
        ("run shots -o shots/1.onnx", "is a model that this one is compared with"),
        ("run shots -o o.onnx --report shots/2.weights", "holds the weights of a model"),
        ("edit a.onnx -o hard.onnx -e cut", "holds the model's weights"),
        ("export a.onnx -o soft.svg", "holds the model's weights"),
        ("run a.onnx -o o.onnx --report here/o.onnx", "--output and --report would both write"),
        ("run a.onnx -o o.onnx --report o.onnx.data", "would both write o.onnx.data"),
        ("run ir.xml -o o.xml --report o.bin", "would both write o.bin"),
        ("run a.onnx -o o.onnx --report r --trace r", "--report and --trace would both write"),
        ("run a.onnx -o o.onnx --reproducer o.onnx/deeper", "would both write o.onnx"),
        ("run a.onnx -o empty/after.onnx --reproducer empty", "would both write empty/after"),
        ("run a.onnx -o folder.onnx", "it is a folder"),
        ("run ir.xml -o side.xml", "side.bin: it is a folder"),
        ("run a.onnx -o o.onnx --report empty", "it is a folder"),
        ("run a.onnx -o o.onnx --report no/r.json", "there is no folder no"),
        (f"run a.onnx -o o.onnx --report {'r' * 300}", "too long"),
        ("export a.onnx -o no/a.html", "there is no folder no"),
        ("bisect a.onnx --reproducer shots", "is in use"),
        ("bisect a.onnx --reproducer rules.py/deeper", "Not a directory"),
    ],
)
def test_a_command_refuses_a_bad_output_before_it_works(words, message, command):
    before = contents()
    done = command(*words.split(), "--rules", "rules.py")
    assert (done.status, done.err.count("\n")) == (2, 1)
    assert message in done.err
    assert contents() == before


def test_good_outputs_are_written_even_beside_a_reproducer(command):
    words = "run a.onnx -o empty/o.onnx --report empty/r.json --reproducer empty --rules rules.py"
    assert command(*words.split()).status == 0
    assert Path("worked").exists()
    assert {path.name for path in Path("empty").iterdir()} == {"o.onnx", "o.onnx.data", "r.json"}


def test_a_module_that_the_rules_import_is_protected_too(command):
    Path("sizes_for_rules.py").write_text("SIZE = 1")
    Path("rules.py").write_text(f"import sizes_for_rules{RULES}")
    words = "run a.onnx -o o.onnx --rules rules.py --report sizes_for_rules.py"
    assert "holds the rules" in command(*words.split()).err


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="it needs a named pipe")
def test_a_pipe_or_device_is_not_replaced_by_a_file(command):
    os.mkfifo("pipe")
    done = command("run", "a.onnx", "-o", "o.onnx", "--report", "pipe")
    assert "not an ordinary file" in done.err
    assert Path("pipe").is_fifo()


def test_a_read_only_folder_is_refused(command):
    Path("empty").chmod(0o500)
    if os.access("empty", os.W_OK):
        pytest.skip("this user may write anywhere")
    done = command("run", "a.onnx", "-o", "empty/o.onnx", "--rules", "rules.py")
    assert "Permission denied" in done.err
    assert not Path("worked").exists()


def test_overwrite_replaces_the_model_and_the_trace_that_were_read(command):
    words = "run t.passlens -o a.onnx --trace t.passlens --overwrite"
    assert command(*words.split()).status == 0
    assert passlens.load("a.onnx").graph.op_counts() == {"MatMul": 1}
    assert passlens.load("t.passlens").report()["ops_before"] == {"Identity": 1, "MatMul": 1}


def test_python_protects_the_other_model_from_any_folder_and_in_a_fork(tmp_path, monkeypatch):
    debugger = passlens.load("shots/2.onnx", against="t.passlens")
    monkeypatch.chdir("empty")
    with pytest.raises(UsageError, match="is a model that this one is compared with"):
        fork(debugger).save(tmp_path / "a.onnx")
    with pytest.raises(UsageError, match="holds the weights of a model"):
        passlens.export(debugger, tmp_path / "soft.svg")
    with pytest.raises(UsageError, match="or add overwrite_input=True"):
        debugger.save_trace(tmp_path / "t.passlens")
    debugger.save_trace(tmp_path / "t.passlens", overwrite_input=True)
    assert passlens.load(tmp_path / "t.passlens").graph == debugger.graph


@pytest.mark.parametrize(("action", "name"), [("save-as", "hard.onnx"), ("save-trace", "soft")])
def test_the_page_does_not_offer_to_replace_the_weights(action, name):
    before, session = contents(), session_on(Path("a.onnx"))
    act(session, action, name)
    assert session.dialog is None
    assert "holds the model's weights" in session.notice.text
    assert contents() == before


def test_the_page_replaces_the_open_trace_once_it_has_asked():
    session = session_on(Path("t.passlens"))
    act(session, "write-note", '[0, "new", null]')
    act(session, "save-trace", "t")
    assert passlens.load("t.passlens").notes == {}
    act(session, "confirm")
    assert passlens.load("t.passlens").notes == {0: "new"}
