import shutil

import numpy as np
import pytest

from passlens import PasslensError, load
from passlens.core.dialects.tensorflow.saved_model.table import slice_key
from passlens.core.graph.ends import model_inputs, model_outputs
from tests.core.dialects.tensorflow.saved_model import models
from tests.core.dialects.tensorflow.saved_model.models import SIGNATURES, VALUES, call, function

X = np.float32([[1, 2], [-3, 4]])


@pytest.fixture
def folder(tmp_path):
    return models.write(tmp_path / "exported", shards=2)


@pytest.mark.parametrize("member", ["", "saved_model.pb"])
def test_the_default_signature_opens_with_its_names_functions_and_values(folder, member):
    debugger = load(folder / member, feeds={"x": X})
    graph = debugger.graph
    assert [node.name for node in model_inputs(graph)] == ["x"]
    assert list(model_outputs(graph)) == ["y"]
    assert sorted(graph.functions) == ["dense", "wrapper"]
    assert str(debugger.node("w/stored").data) == "float32[2,2]"
    np.testing.assert_allclose(debugger.tensor("y"), X @ VALUES["w"] + VALUES["b"])


def test_a_call_has_the_shape_that_its_function_gives(folder):
    inferred = {node.name: found for node, found in load(folder, inputs={"x": [5, 2]}).inferring()}
    assert str(inferred["serving_default_call"].outputs[0]) == "float32[5,2]"


def test_choosing_a_signature(tmp_path, folder):
    assert sorted(load(folder, signature="counts").graph.functions) == ["counts"]
    with pytest.raises(PasslensError, match=r'no signature "x"; it has branches, counts, serving_'):
        load(folder, signature="x")
    only = models.write(tmp_path / "one", {"counts": SIGNATURES["counts"]})
    assert sorted(load(only).graph.functions) == ["counts"]
    two = models.write(tmp_path / "two", dict.fromkeys("ab", SIGNATURES["counts"]))
    with pytest.raises(PasslensError, match=r"choose with --signature: a, b$"):
        load(two)
    load(folder).save(frozen := tmp_path / "saved_model.pb")
    with pytest.raises(PasslensError, match="not a SavedModel, so it has no signature"):
        load(frozen, signature="a")


@pytest.mark.parametrize(
    ("name", "kept", "message"),
    [
        ("variables/variables.index", None, "variables.index is missing"),
        ("variables/variables.index", 60, "variables.index is cut off"),
        ("variables/variables.data-00000-of-00002", None, "00000-of-00002 is missing"),
        ("variables/variables.data-00000-of-00002", 20, "cut off: it has 20 bytes, but needs 24"),
        ("saved_model.pb", 300, "saved_model.pb is cut off"),
    ],
)
def test_a_missing_or_cut_file_is_named(folder, name, kept, message):
    file = folder / name
    file.unlink() if kept is None else file.write_bytes(file.read_bytes()[:kept])
    with pytest.raises(PasslensError, match=message):
        load(folder)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"w": VALUES["w"]}, 'lacks the variable "b/VALUE"'),
        (
            {**VALUES, "b": np.zeros(3, "f")},
            r"is float32\[2\], but its checkpoint has float32\[3\]",
        ),
    ],
)
def test_another_models_checkpoint_is_refused(tmp_path, values, message):
    with pytest.raises(PasslensError, match=message):
        load(models.write(tmp_path, values=values))


@pytest.mark.parametrize(("depth", "calls", "message"), [(31, 1, "nested"), (25, 2, "inlined")])
def test_calls_that_are_too_deep_or_multiply_are_refused(tmp_path, depth, calls, message):
    functions = [function("f0", "x:f", "x")]
    for at in range(1, depth + 1):
        inner = (call(f"c{each}", f"f{at - 1}", "f", "x") for each in range(calls))
        functions.append(function(f"f{at}", "x:f", "c0:output:0", *inner))
    with pytest.raises(PasslensError, match=message):
        load(models.write(tmp_path, {"deep": (f"f{depth}",)}, functions))


def test_the_key_of_a_slice():
    key = slice_key(b"a\0", [(0, -1), (64, 8192)])
    assert key == b"\0a\0\xff\0\x01" + b"\x01\x02" + b"\x80\x7f" + b"\xc0\x40\xe0\x20\x00"


@pytest.mark.parametrize("member", ["", "saved_model.pb"])
def test_nothing_is_written_into_the_folder_unasked(folder, member):
    debugger, before = load(folder / member), sorted(folder.rglob("*"))
    for name in ("saved_model.pb", "frozen.pb", "variables/frozen.pb"):
        with pytest.raises(PasslensError, match=r"would (write into|overwrite)"):
            debugger.save(folder / name)
    with pytest.raises(PasslensError, match="would write into"):
        debugger.save_trace(folder / "run.passlens")
    assert sorted(folder.rglob("*")) == before
    debugger.save(folder / "frozen.pb", overwrite_input=True)
    assert (folder / "frozen.pb").exists()


def test_a_trace_reopens_without_the_folder(folder, tmp_path):
    debugger = load(folder, signature="branches")
    debugger.run()
    debugger.save_trace(trace := tmp_path / "run.passlens", embed=False)
    shutil.rmtree(folder)
    again = load(trace)
    for position in (len(debugger.steps), 0):
        debugger.jump(position)
        again.jump(position)
        assert again.graph == debugger.graph
