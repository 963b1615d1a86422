import json
import pickle
import zipfile
from dataclasses import replace
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import passlens
from passlens import Kind, PasslensError
from passlens.core.dialects import definition_of
from passlens.core.formats import read_model, write_model
from passlens.core.graph import Delta, Opaque, Output, Value, find_faults
from passlens.core.inference.facts import Facts
from passlens.core.trace.fields import DamageError
from passlens.core.verify.samples import candidates, check_dims
from tests.core.dialects.torch.files import archives as a

EXPORT = r'torch\.export\.save\(torch\.export\.export\(model, args\), "model\.pt2"\)'


@pytest.fixture
def model(tmp_path):
    return a.write(tmp_path / "model.pt2", a.members(a.assorted()))


@pytest.fixture
def copy(tmp_path):
    return tmp_path / "copy.pt2"


def weighted(path, storage, **weights):
    calls = [a.call("y", "aten.add.Tensor", self="x", other=next(iter(weights)))]
    return a.write(path, a.members(a.program(calls, weights), storage))


def test_calls_weights_sizes_and_bodies_are_read(model):
    debugger = passlens.load(model)
    product, dropout = debugger.node("a"), debugger.node("b")
    assert (product.full_op, product.version) == ("aten.mul", "Tensor")
    assert repr(dropout.attrs) == "{'input': %0, 'p': 0.5, 'train': False}"
    assert str(product.outputs[0].stated) == "float32[s0,3]"
    np.testing.assert_array_equal(debugger.node("w").data.array, a.WEIGHT)
    inner = {node.scope.name: node.op for node in debugger.graph.of_kind(Kind.OP) if node.scope}
    assert inner == {"yes": "sin", "no": "cos"}


def test_an_untouched_program_is_saved_as_it_was(model, copy):
    assert passlens.load(model).save(copy) == []
    assert a.saved(copy) == json.loads(json.dumps(a.assorted()))
    assert not passlens.diff(model, copy)


@pytest.mark.parametrize(
    ("argument", "shown"),
    [
        ({"as_none": True}, "None"),
        ({"as_float": "-Infinity"}, "-inf"),
        ({"as_floats": [1.0, "NaN"]}, "(1.0, nan)"),
        ({"as_strings": ["a", "b"]}, "('a', 'b')"),
        ({"as_bools": [True, False]}, "(True, False)"),
        ({"as_ints": []}, "()"),
        ({"as_int_lists": [[1, 2], [3]]}, "((1, 2), (3,))"),
        ({"as_float_lists": [[0.5]]}, "((0.5,),)"),
        ({"as_scalar_type": 13}, "torch.bfloat16"),
        ({"as_memory_format": 2}, "torch.channels_last"),
        ({"as_layout": 7}, "torch.strided"),
        ({"as_device": {"type": "cuda", "index": 1}}, "cuda:1"),
        ({"as_complex": {"real": 0.0, "imag": 2.0}}, "2j"),
        ({"as_operator": "torch.ops.aten.add.Tensor"}, "aten.add.Tensor"),
        ({"as_optional_tensors": [{"as_none": True}, a.tensor("x")]}, "(None, %1)"),
        ({"as_nested_tensors": [[{"name": "x"}], [{"name": "x"}]]}, "((%1,), (%2,))"),
        ({"as_string_to_argument": {"k": a.tensor("x")}}, "{'k': %1}"),
    ],
    ids=str,
)
def test_an_argument_is_read_and_written(argument, shown, tmp_path, copy):
    spelled = a.program([a.call("y", "mylib.f.default", x="x", it=argument)])
    debugger = passlens.load(a.write(tmp_path / "m.pt2", a.members(spelled)))
    assert repr(debugger.graph.of_kind(Kind.OP)[0].attrs["it"]) == shown
    debugger.save(copy)
    assert a.saved(copy)["graph_module"]["graph"] == spelled["graph_module"]["graph"]


def test_views_of_one_storage_stay_so(tmp_path, copy):
    table = np.arange(600, dtype=ml_dtypes.bfloat16).reshape(20, 30)
    views = {
        "whole": (table, a.meta([20, 30], dtype=13)),
        "tied": (table, a.meta([20, 30], dtype=13)),
        "turned": (table.T[2:], a.meta([28, 20], [1, 30], 2, dtype=13)),
        "repeated": (table[[1, 1]], a.meta([2, 30], [0, 1], 30, dtype=13)),
    }
    path = weighted(tmp_path / "m.pt2", table.tobytes(), **{k: v[1] for k, v in views.items()})
    passlens.load(path).save(copy)
    passlens.load(path).save_trace(trace := tmp_path / "t.passlens", embed=True)
    for debugger in map(passlens.load, (path, copy, trace)):
        assert debugger.node("whole").data is debugger.node("tied").data
        for name, (values, _) in views.items():
            np.testing.assert_array_equal(debugger.node(name).data.array, values)
    assert sum("/weight_" in name for name in zipfile.ZipFile(copy).namelist()) == 1


def test_saving_over_the_open_file_keeps_its_weights(tmp_path):
    values = np.arange(6000, dtype=np.float32)
    debugger = passlens.load(
        path := weighted(tmp_path / "m.pt2", values.tobytes(), w=a.meta([6000]))
    )
    for _ in range(2):
        debugger.save(path, overwrite_input=True)
    for each in (debugger, passlens.load(path)):
        np.testing.assert_array_equal(each.node("w").data.array, values)


def test_damaged_weights_are_not_saved_under_a_new_checksum(tmp_path, copy):
    path = weighted(tmp_path / "m.pt2", b"good" * 3, w=a.meta([3]))
    path.write_bytes(path.read_bytes().replace(b"good", b"evil"))
    with pytest.raises(PasslensError, match="weights are damaged"):
        passlens.load(path).save(copy)
    assert not copy.exists()


def test_a_view_past_its_storage_is_a_fault(tmp_path, copy):
    graph = read_model(weighted(tmp_path / "m.pt2", bytes(12), w=a.meta([3], [2])))
    assert "fewer bytes" in find_faults(graph)[0].message
    with pytest.raises(PasslensError, match="fewer bytes"):
        write_model(graph, copy)


def test_a_compressed_archive_opens(tmp_path):
    path = a.write(tmp_path / "m.pt2", a.members(a.assorted()), compression=zipfile.ZIP_DEFLATED)
    np.testing.assert_array_equal(passlens.load(path).node("w").data.array, a.WEIGHT)


def test_a_mutated_buffer_is_no_constant(tmp_path, copy):
    calls = [
        a.call("n", "aten.neg.default", self="w"),
        a.call("y", "aten.add.Tensor", self="x", other="n"),
    ]
    module = (spelled := a.program(calls, {"w": a.meta([3])}))["graph_module"]
    module["graph"]["outputs"].insert(0, a.tensor("n"))
    written = {"buffer_mutation": {"arg": {"name": "n"}, "buffer_name": "m.w"}}
    module["signature"]["output_specs"].insert(0, written)
    debugger = passlens.load(a.write(tmp_path / "m.pt2", a.members(spelled)))
    assert debugger.node("w").kind is Kind.INPUT
    debugger.edit.rename("n", "state")
    debugger.save(copy)
    written["buffer_mutation"]["arg"]["name"] = "state"
    assert a.saved(copy)["graph_module"]["signature"] == module["signature"]


def test_a_buffer_written_in_place_is_no_constant_nor_is_a_view_of_it(tmp_path):
    calls = [
        a.call("n", "aten.neg_.default", self="w"),
        a.call("y", "aten.add.Tensor", self="x", other="last"),
    ]
    spelled = a.program(calls, {"w": a.meta([3]), "last": a.meta([1], offset=2)})
    graph = read_model(a.write(tmp_path / "m.pt2", a.members(spelled)))
    assert [node.name for node in graph.of_kind(Kind.INPUT)] == ["w", "last", "x"]


def test_other_outputs_and_a_fixed_size_are_saved(model, copy):
    notes = passlens.load(model, outputs=["b", "a"], inputs={"x": [12, 3]}).save(copy)
    assert notes == ["the program returns a flat tuple of 2"]
    assert "s0" not in json.dumps(a.saved(copy)["graph_module"])
    ends = read_model(copy).of_kind(Kind.OUTPUT)
    stated = [(end.name, str(end.outputs[0].stated)) for end in ends if not end.scope]
    assert stated == [("b", "float32[12,3]"), ("a", "float32[12,3]")]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            {"domain": "nn", "op": "Linear", "version": ""},
            "a calls nn.Linear, but a .pt2 holds only",
        ),
        ({"domain": "operator", "version": ""}, "a calls operator.mul, but"),
        ({"domain": "mylib", "op": "f", "outputs": (Output("a"),)}, "those of a are not known"),
        ({"attrs": {}}, "a has an input that is none of its arguments"),
    ],
)
def test_what_a_pt2_cannot_hold_is_refused(model, copy, change, message):
    graph = read_model(model)
    (node,) = (node for node in graph if node.name == "a")
    graph.apply(Delta(changed=((node, replace(node, **change)),)))
    with pytest.raises(PasslensError, match=message):
        write_model(graph, copy)
    assert not copy.exists()


def test_checks_keep_to_the_range_of_a_size(model):
    graph = read_model(model)
    tried = [*candidates(graph, Facts(graph), 0, {}, {})]
    assert {array.shape[0] for each in tried for array in each.values()} == {10, 12}
    with pytest.raises(PasslensError, match='"s0" to be at most 20, not 21'):
        passlens.load(model, dims={"s0": 21})


def test_a_trace_saves_the_same_program(model, copy, tmp_path):
    debugger = passlens.load(model)
    debugger.save_trace(trace := tmp_path / "t.passlens", embed=True)
    model.unlink()
    again = passlens.load(trace)
    assert again.graph == debugger.graph
    again.save(copy)
    assert a.saved(copy) == json.loads(json.dumps(a.assorted()))


@pytest.mark.parametrize(
    "change",
    [
        {"native": b"[]"},
        {"native": b'{"metadata": {"stack_trace": 1}}'},
        {"native": b'{"role": "other"}'},
        {"outputs": (Output("a", None, b'{"tensor": 1}'),)},
        {"attrs": {"self": Opaque(b'{"tensor": -1}', "")}},
        {"attrs": {"self": (Opaque(b"[" * 100_000, ""),)}},
    ],
    ids=lambda change: str(change)[:40],
)
def test_a_traces_native_bytes_are_checked(model, change):
    node, native = passlens.load(model).node("a"), definition_of("torch").native
    native.check_node(node)
    with pytest.raises(DamageError):
        native.check_node(replace(node, **change))


class Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_nothing_in_a_file_is_run(tmp_path, copy):
    marker = tmp_path / "ran"
    payload, code = pickle.dumps(Touch(marker)), f"open({str(marker)!r}, 'w')"
    spelled = a.program(
        [a.call("y", "aten.add.Tensor", self="x", other="w")], {"w": a.meta([3])}, (code, 3)
    )
    spelled["guards_code"] = [code]
    files = a.members(spelled, payload, pickled=True) | {"data/sample_inputs/model.pt": payload}
    debugger = passlens.load(a.write(tmp_path / "m.pt2", files))
    assert "never unpickles" in debugger.node("w").data.problem
    debugger.run()
    debugger.check_whole()
    debugger.close()
    debugger.save_trace(trace := tmp_path / "t.passlens", embed=True)
    passlens.load(trace).save(copy)
    assert not marker.exists()
    assert a.saved(copy, "data/weights/weight_0") == payload
    assert a.saved(copy, "data/sample_inputs/model.pt") == payload
    assert a.saved(copy)["guards_code"] == [code]
    pickle.loads(payload)
    assert marker.exists()


@pytest.mark.parametrize(
    ("root", "program", "weights"),
    [
        ("", "serialized_exported_program.json", "serialized_state_dict.pt"),
        ("m/", "models/model.json", "data/weights/model.pt"),
    ],
    ids=["2.7", "2.8"],
)
def test_an_older_layout_opens_without_its_weights(root, program, weights, tmp_path, copy):
    path = a.write(tmp_path / "m.pt2", {program: json.dumps(a.assorted()), weights: b"?"}, root)
    debugger = passlens.load(path)
    assert debugger.graph.op_counts()["mul"] == 1
    assert Facts(debugger.graph)(Value(debugger.node("w").id)).shape == (3,)
    with pytest.raises(PasslensError, match=r"before 2\.9.*torch\.export\.save"):
        debugger.save(copy)


def test_a_newer_schema_is_named(tmp_path):
    def load(major, minor, argument):
        spelled = a.program([a.call("y", "aten.relu.default", self=argument)])
        spelled["schema_version"] = {"major": major, "minor": minor}
        return passlens.load(a.write(tmp_path / "m.pt2", a.members(spelled)))

    assert load(8, 99, "x").graph.op_counts() == {"relu": 1}
    with pytest.raises(PasslensError, match=r"schema 8\.99, which is newer.*as_novel"):
        load(8, 99, {"as_novel": 1})
    with pytest.raises(PasslensError, match=r"schema 9\.0, which is newer.*upgrade passlens"):
        load(9, 0, "x")


def test_extra_files_are_kept(tmp_path, copy):
    passlens.load(a.write(tmp_path / "m.pt2", a.members(a.relus()) | {"extra/a": "b"})).save(copy)
    assert a.saved(copy, "extra/a") == b"b"


def test_several_programs_are_named(tmp_path, copy):
    files = a.members(a.relus())
    files["models/draft.json"] = files["models/model.json"]
    notes = passlens.load(a.write(tmp_path / "m.pt2", files)).save(copy)
    assert notes == ["left out the program draft"]
    files["models/main.json"] = files.pop("models/model.json")
    with pytest.raises(PasslensError, match=r"several programs \(draft, main\)"):
        passlens.load(a.write(tmp_path / "m.pt2", files))


@pytest.mark.parametrize("suffix", [".pt", ".pth", ".pt2"])
@pytest.mark.parametrize(
    ("names", "what"),
    [
        (["data.pkl", "data/0"], "a PyTorch pickle"),
        (["data.pkl", "code/__torch__.py", "constants.pkl"], "a TorchScript file"),
        (["data/aotinductor/model/a.so"], "an AOTInductor package"),
    ],
)
def test_torchs_other_files_are_named(names, what, suffix, tmp_path):
    path = a.write(tmp_path / f"m{suffix}", dict.fromkeys(names, b"?"))
    with pytest.raises(PasslensError, match=f"is {what}.*{EXPORT}"):
        passlens.load(path)


def test_a_program_under_another_name_or_cut_off_is_named(model):
    with pytest.raises(PasslensError, match=r"rename it to end in \.pt2"):
        passlens.load(a.write(model.with_suffix(".pt"), a.members(a.relus())))
    model.write_bytes(model.read_bytes()[:-100])
    with pytest.raises(PasslensError, match="its end is cut off"):
        passlens.load(model)


def test_a_copy_with_no_stated_type_takes_that_of_its_destination(tmp_path, copy):
    spelled = a.program([a.call("y", "aten.copy_.default", self="x", src="w")], {"w": a.meta([3])})
    stated = spelled["graph_module"]["graph"]["tensor_values"].pop("y")
    passlens.load(a.write(tmp_path / "m.pt2", a.members(spelled))).save(copy)
    assert a.saved(copy)["graph_module"]["graph"]["tensor_values"]["y"] == stated


def test_an_unknown_dimension_is_told_what_export_called_the_axes(model):
    with pytest.raises(PasslensError, match=r'named "batch" \(s0 is axis 0 of x\)'):
        check_dims(read_model(model), {"batch": 12})
