"""assorted.xml has an If, packed and text constants, shared weights and tensors with aliases."""

import shutil
from pathlib import Path
from xml.etree.ElementTree import canonicalize, parse

import pytest

from passlens import diff, load
from passlens.core.debugger.interface import shape_delta
from passlens.core.errors import ModelError, UsageError
from passlens.core.formats import read_model, write_model
from passlens.core.graph import UNKNOWN, Kind, Tensor, find_faults
from passlens.core.graph.ends import model_ends
from passlens.core.rewrite.workspace import Workspace
from tests.core.dialects.tensorflow.files.graphs import named, rewrite


@pytest.fixture
def model(tmp_path):
    for suffix in (".xml", ".bin"):
        shutil.copy(Path(__file__).with_name(f"assorted{suffix}"), tmp_path)
    return tmp_path / "assorted.xml"


def replace_text(model, old, new):
    text = model.read_text(encoding="utf-8")
    assert old in text
    model.write_text(text.replace(old, new, 1), encoding="utf-8")


def save(space, model):
    out = model.with_name("out.xml")
    write_model(space.graph, out, space.facts)
    return read_model(out), {layer.get("name"): layer for layer in parse(out).find("layers")}


def body_constants(graph, owner):
    members = graph.in_order(graph.owned_by(named(graph, owner).id))
    return [node.data for node in members if node.kind is Kind.CONSTANT]


def test_opening_and_saving_loses_nothing(model):
    out = model.with_name("out.xml")
    write_model(read_model(model), out)
    before, after = (canonicalize(from_file=path, strip_text=True) for path in (model, out))
    assert before == after
    assert out.with_suffix(".bin").read_bytes() == model.with_suffix(".bin").read_bytes()


def test_shapes_values_and_names_are_read(model):
    graph = read_model(model)
    assert named(graph, "x").outputs[0].stated.shape == (UNKNOWN, 3)
    assert named(graph, "c").outputs[0].stated.shape == ()
    assert named(graph, "unnamed").outputs[0].stated.shape is None
    assert named(graph, "Constant_12").data.array.tolist() == [1, -2, 3]
    assert [n.name for n in model_ends(graph)] == ["z", "s", "Result_31", "Result_32"]


def test_repacked_weights_keep_their_values_and_their_sharing(model):
    graph = read_model(model)
    again, layers = save(Workspace(graph), model)
    bodies = body_constants(again, "If_3")
    assert [tensor.array.tolist() for tensor in bodies] == [[2, 2, 2], [3, 3, 3]]
    assert bodies[0].origin.offset == int(layers["Constant_21"].find("data").get("offset"))
    for node in graph.of_kind(Kind.CONSTANT):
        assert named(again, node.name).data.origin.content == node.data.origin.content


def test_a_rewired_result_keeps_all_its_names(model):
    def change(edit, view):
        packed = edit.constant(Tensor.of(view("Constant_12").record.data.array), name="packed")
        new = edit.add("Mine", view("x"), packed, name="new", opset="opset4", a=True, b=(1, 2.5))
        edit.replace_uses(view("Add_22"), new)

    again, layers = save(rewrite(read_model(model), "Add_22", change), model)
    assert layers["new"].find("output/port").get("names") == "z,z2"
    assert layers["new"].find("data").attrib == {"a": "true", "b": "1, 2.5"}
    assert [dim.text for dim in layers["new"].find("input/port")] == ["-1", "3"]
    assert layers["Result_29"].get("type") == "Result"
    assert named(again, "packed").data.array.tolist() == [1, -2, 3]


def test_any_named_tensor_can_be_an_output(model):
    again, _ = save(Workspace(read_model(model, ["x,alias", "Add_18", "z"])), model)
    results = model_ends(again)
    assert [again[again.inputs(n.id)[0].node].name for n in results] == ["x", "Add_18", "Add_22"]
    assert named(again, "Add_18").outputs[0].name == "Add_18"
    with pytest.raises(UsageError, match='did you mean "z2"'):
        read_model(model, ["z22"])


def test_a_changed_input_keeps_the_bounds_of_its_free_sizes(model):
    graph = read_model(model)
    graph.apply(shape_delta(graph, "x", [-1, 6]))
    assert named(save(Workspace(graph), model)[0], "x").attrs["shape"] == "1..8,6"


def test_a_layer_that_stores_state_counts_as_read(model):
    replace_text(model, 'type="ReLU"', 'type="Assign"')
    graph = read_model(model, ["z"])
    assert graph.successors(named(graph, "unnamed").id)
    assert len(save(Workspace(graph), model)[0]) == len(graph)


@pytest.mark.parametrize(
    ("content", "fault"),
    [(None, "not beside it"), (b"123", "cut off"), (b"version https://git-lfs." * 9, "Git LFS")],
)
def test_bad_weights_are_a_fault_and_stop_a_save(model, content, fault):
    weights = model.with_suffix(".bin")
    weights.unlink()
    if content:
        weights.write_bytes(content)
    graph = read_model(model)
    assert [fault in found.message for found in find_faults(graph)] == [True]
    with pytest.raises(ModelError, match=fault):
        write_model(graph, model.with_name("out.xml"))
    assert not model.with_name("out.xml").exists()


def test_stray_text_between_layers_is_ignored(model):
    clean = read_model(model)
    replace_text(model, "</layer>", "</layer>stray")
    assert named(read_model(model), "x") == named(clean, "x")


def test_a_dangling_edge_is_a_fault(model):
    replace_text(model, 'from-layer="2" from-port="0" to-layer="5"', 'from-layer="99" to-layer="5"')
    assert "unnamed reads" in find_faults(read_model(model))[0].message


def test_the_input_weights_are_overwritten_only_with_the_input(model):
    graph = read_model(model)
    with pytest.raises(ModelError, match="would overwrite"):
        write_model(graph, model.with_suffix(".XML"))
    write_model(graph, model, Workspace(graph).facts)
    assert named(read_model(model), "Constant_21").data == named(graph, "Constant_21").data


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("</net>", "", "cut off"),
        ('version="11"', 'version="7"', "IR version 7"),
        ("<net ", '<!DOCTYPE net [<!ENTITY a "b">]><net ', "entities"),
        ('<layer id="1"', '<layer id="0"', "more than one layer"),
    ],
)
def test_an_unreadable_file_is_explained(model, old, new, message):
    replace_text(model, old, new)
    with pytest.raises(ModelError, match=message):
        read_model(model)


def test_shared_weights_are_still_shared_after_a_trip_through_a_trace(model):
    trace, out = model.with_name("trip.passlens"), model.with_name("out.xml")
    load(model).save_trace(trace)
    load(trace).save(out)
    again = read_model(out)
    shared = body_constants(again, "If_3")[0], named(again, "Constant_21").data
    assert shared[0].origin.offset == shared[1].origin.offset
    assert not diff(model, out)


def test_a_diff_sees_weights_of_a_type_that_numpy_lacks(model):
    other = model.with_name("other.xml")
    shutil.copy(model, other)
    (bits,) = (n.data for n in read_model(model) if n.data and n.data.origin.element_type == "u1")
    weights = bytearray(model.with_suffix(".bin").read_bytes())
    weights[bits.origin.offset] ^= 0x80
    other.with_suffix(".bin").write_bytes(weights)
    assert len(diff(model, other).changed) == 1
