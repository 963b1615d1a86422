import io
import random
import struct
import zipfile

import flatbuffers
import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as s
from flatbuffers import flexbuffers

import passlens
from passlens import Kind, PasslensError
from passlens.core.dialects.tflite import formats
from passlens.core.dialects.tflite.tensors import DTYPES, Stored, constant, content_of
from passlens.core.formats import read_model, write_model
from passlens.core.graph import Tensor
from tests.core.dialects.tflite import models

X = np.float32([[-1, 2, 3], [0.5, -0.25, 1]])


def zipped(content):
    stream = io.BytesIO(content)
    with zipfile.ZipFile(stream, "a") as archive:
        archive.writestr("labels.txt", "cat\ndog")
    return stream.getvalue()


def weights_outside():
    model = models.unpacked(models.dense())
    held = {buffer: buffer.data.tobytes() for buffer in model.buffers if buffer.data is not None}
    for buffer, data in held.items():
        buffer.data, buffer.offset, buffer.size = None, 1, len(data)
    start = -(-len(models.packed(model)) // 16) * 16
    for at, buffer in enumerate(held):
        buffer.offset = start + 256 * at
    return models.packed(model).ljust(start, b"\0") + b"".join(held.values())


FILES = {
    "assorted": models.assorted(),
    "state": models.with_state(),
    "loop": models.with_a_loop(),
    "int8": models.dense([0.1, 0.1, 0.1]),
    "outside": weights_outside(),
    "zip": zipped(models.relus()),
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_and_its_trace_save_byte_for_byte(name, load, saved, tmp_path):
    debugger = load(FILES[name])
    assert saved(debugger).read_bytes() == FILES[name]
    for embed in (True, False):
        debugger.save_trace(trace := tmp_path / f"{embed}.passlens", embed=embed)
        assert saved(passlens.load(trace)).read_bytes() == FILES[name]


def test_options_are_attributes_and_subgraphs_are_functions(load):
    debugger = load(FILES["assorted"])
    assert debugger.node("fc").attrs["fused_activation_function"] == "RELU6"
    assert debugger.node("filtered").attrs == {"mode": "fast", "rate": 0.5, "taps": 3}
    assert debugger.node("erf").attrs == {"custom_options": b"\1\2\3"}
    assert debugger.node("composed").attrs["decomposition_subgraph"] == "main_1"
    assert list(debugger.graph.functions) == ["main_1"]
    assert debugger.node("words").data.array.tolist() == [b"a", b"bc"]
    assert debugger.node("narrow").data.array.tolist() == [[-1, 2], [7, -8]]


@pytest.mark.parametrize("kind", DTYPES)
def test_a_new_constant_of_each_type_reads_back(kind):
    values = np.array([b"a", b"", b"bc"] if kind == "STRING" else [1, 0, 1], DTYPES[kind])
    again = constant(Stored(kind, content_of(Tensor.of(values))), (3,), "c")
    assert (again.dtype, again.array.tolist()) == (values.dtype, values.tolist())


def test_a_rewrite_keeps_what_it_does_not_touch(load, tmp_path):
    debugger = load(FILES["assorted"])
    debugger.edit.set_attribute("filtered", "taps", 5)
    debugger.run()
    (note,) = debugger.save(path := tmp_path / "out.tflite")
    assert "OfflineMemoryAllocation" in note
    model = models.unpacked(path.read_bytes())
    main = model.subgraphs[0]
    named = {tensor.name: tensor for tensor in main.tensors}
    assert b"same" not in named
    assert main.tensors[named[b"narrow"].quantization.details.scales].name == b"scales"
    assert named[b"twin"].buffer == named[b"channels"].buffer
    assert named[b"state\xff"].isVariable
    assert named[b"sparse"].sparsity.dimMetadata[1].arrayIndices.values.tolist() == [0, 3]
    custom = main.operators[2]
    assert main.tensors[custom.intermediates[0]].name == b"inner"
    assert flexbuffers.Loads(bytes(custom.customOptions))["taps"] == 5
    assert [each.name for each in model.metadata] == [b"min_runtime_version"]


def test_weights_stay_after_the_flatbuffer(load, saved, stored):
    debugger, x = load(FILES["outside"]), np.ones((1, 8), "f4")
    debugger.edit.insert("logits", "NEG")
    path = saved(debugger)
    assert sum(each.offset > 1 for each in models.unpacked(path.read_bytes()).buffers) == 2
    assert (models.run(path, x=x)["y"] == -models.run(stored(models.dense()), x=x)["y"]).all()


def test_the_zip_follows_a_model_that_has_grown(load, saved):
    debugger = load(FILES["zip"])
    debugger.edit.insert("a", "MUL", 2.0)
    content = saved(debugger).read_bytes()
    assert zipfile.ZipFile(io.BytesIO(content)).read("labels.txt") == b"cat\ndog"
    assert content[struct.unpack("<I", content[-6:-2])[0] :].startswith(b"PK\1\2")


def test_new_and_renamed_ends_are_in_the_signature(load, saved):
    debugger = load(models.relus())
    debugger.edit.insert("a", "SUB", 1.0)
    debugger.edit.mark_output("a", "early")
    debugger.edit.rename("x", "image")
    debugger.edit.rename("y", "late")
    results = models.run(saved(debugger), image=X)
    assert results.keys() == {"early", "late"}
    assert (results["early"] == np.maximum(X, 0)).all()
    assert (results["late"] == np.maximum(X - 1, 0)).all()


def test_outputs_can_be_chosen_by_tensor(load, saved):
    debugger = load(models.relus(), outputs=["a"])
    debugger.run()
    assert debugger.graph.op_counts() == {"RELU": 1}
    assert models.run(saved(debugger), x=X).keys() == {"a"}


def test_a_new_input_shape_reaches_every_tensor(load, saved):
    debugger = load(models.relus())
    debugger.edit.set_input_shape("x", [-1, 5])
    tensors = models.unpacked(saved(debugger).read_bytes()).subgraphs[0].tensors
    assert [list(each.shapeSignature) for each in tensors] == [[-1, 5]] * 3


@pytest.mark.parametrize("name", ["assorted", "outside"])
def test_a_cut_off_file_gets_one_line(name, stored):
    for length in range(8, len(FILES[name]), len(FILES[name]) // 40):
        with pytest.raises(PasslensError, match=r"^\S+ is cut off or damaged: [^\n]+$"):
            read_model(stored(FILES[name][:length]))


def test_changed_bytes_give_a_graph_or_an_error(stored, tmp_path):
    rng, outcomes = random.Random(0), set()
    for _ in range(60):
        content = bytearray(FILES["assorted"])
        for _ in range(3):
            content[rng.randrange(len(content))] = rng.choice([0, 1, 127, 255])
        try:
            write_model(read_model(stored(content)), tmp_path / "out.tflite")
            outcomes.add("saved")
        except PasslensError:
            outcomes.add("refused")
    assert outcomes == {"saved", "refused"}


def test_a_file_cannot_unfold_by_repeating_its_parts(stored):
    builder = flatbuffers.Builder()

    def repeated(offset):
        builder.StartVector(4, 3000, 4)
        for _ in range(3000):
            builder.PrependUOffsetTRelative(offset)
        return builder.EndVector()

    tensors = repeated(s.TensorT(shape=[1] * 3000).Pack(builder))
    s.SubGraphStart(builder)
    s.SubGraphAddTensors(builder, tensors)
    subgraphs = repeated(s.SubGraphEnd(builder))
    s.ModelStart(builder)
    s.ModelAddSubgraphs(builder, subgraphs)
    builder.Finish(s.ModelEnd(builder), b"TFL3")
    with pytest.raises(PasslensError, match="damaged"):
        read_model(stored(builder.Output()))


def test_a_file_cannot_unfold_by_naming_one_tensor_often(stored):
    m = models.Model()
    wide = m.tensor("wide", quantization=models.quantised(np.ones(20_000)))
    m.op("RELU", [m.input("x")], m.tensor("y"), intermediates=[wide] * 5000)
    with pytest.raises(PasslensError, match="too often"):
        read_model(stored(m.bytes()))


def test_fields_of_a_newer_schema_stop_a_save_that_would_lose_them(load, saved):
    class NewerOptions:
        def Pack(self, builder):  # noqa: N802
            builder.StartObject(9)
            builder.PrependInt32Slot(8, 7, 0)
            return builder.EndObject()

    model = models.unpacked(models.dense())
    model.subgraphs[0].operators[0].builtinOptions = NewerOptions()
    debugger = load(models.packed(model))
    with pytest.raises(PasslensError, match=r"FullyConnectedOptions.*upgrade ai-edge-litert"):
        saved(debugger)


def test_a_tensor_that_nothing_writes_is_marked(load):
    m = models.Model()
    content = m.give(y=m.op("RELU", [m.tensor("lost")], m.tensor("y"))).bytes()
    assert [node.name for node in load(content).graph.of_kind(Kind.MISSING)] == ["lost"]


def test_without_litert_opening_says_what_to_install(load, monkeypatch):
    monkeypatch.setattr(formats, "LIBRARY", "no_such_package")
    with pytest.raises(PasslensError, match=r"needs LiteRT: pip install 'passlens\[tflite\]'$"):
        load(models.relus())
