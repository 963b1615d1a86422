import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from passlens.core.debugger import load
from passlens.core.errors import ModelError, UsageError
from tests.onnx_models import assert_same_outputs, debugger_from_text, model_from_text

WEIGHTED = "g (float[N,512] x) => (float[N,512] y) { a = Identity(x)  y = Add(a, w) }"
WEIGHTS = np.arange(512, dtype="f4")


def weighted():
    model = model_from_text(WEIGHTED)
    model.graph.initializer.append(numpy_helper.from_array(WEIGHTS, "w"))
    return model


def save_external(folder, location="m.data"):
    path = folder / "m.onnx"
    onnx.save(weighted(), path, save_as_external_data=True, location="m.data")
    model = onnx.load(path, load_external_data=False)
    model.graph.initializer[0].external_data[0].value = location
    path.write_bytes(model.SerializeToString())
    return path


def test_nothing_is_lost(tmp_path):
    model = model_from_text("""<ir_version: 10, opset_import: ["" : 18, "local" : 1, "v" : 3],
        producer_name: "p", metadata_props: ["k" : "v"]>
        g (float[N,?] x, bool c, float[1] gain = {2}) => (float[N,?] y, float[N,?] x) {
            k = Constant<value_floats = [1.5]>()
            s = Constant<value = string[1] {"a"}>()
            m, unused = v.Mystery<names = ["a", "b"], t = int64[1] {3}>(x, "", s)
            f = local.F<slope = 0.5>(m)
            y = If(c) <then_branch = t () => (float[N,?] y) <float[1] w = {3}> { y = Mul(f, w) },
                       else_branch = e () => (float[N,?] y) { y = Mul(f, k) }>
        }
        <domain: "local", opset_import: ["" : 18]>
        F <slope> (v) => (out) { out = LeakyRelu<alpha: float = @slope>(v) }""")
    mystery = model.graph.node[2]
    mystery.doc_string = "doc"
    mystery.input.append("")
    mystery.metadata_props.add(key="scope", value="a/b")
    mystery.attribute.append(helper.make_attribute("raw", b"\xff\x00", doc_string="bytes"))
    mystery.attribute.append(
        helper.make_attribute("none", [], attr_type=onnx.AttributeProto.FLOATS)
    )
    mystery.attribute.append(helper.make_attribute("type", helper.make_tensor_type_proto(1, [2])))
    model.graph.value_info.append(helper.make_tensor_value_info("m", 1, ["N", -1]))
    values, indices = numpy_helper.from_array(WEIGHTS[:1], "sparse"), np.array([1])
    sparse = helper.make_sparse_tensor(values, numpy_helper.from_array(indices), [3])
    model.graph.sparse_initializer.append(sparse)
    onnx.save(model, tmp_path / "in.onnx")
    load(tmp_path / "in.onnx").save(tmp_path / "out.onnx")
    assert onnx.load(tmp_path / "out.onnx") == model


@pytest.mark.parametrize("name", ["minilm", "piper", "ocr_rec", "ocr_cls", "silero", "magika"])
def test_real_models_are_saved_as_they_were(name, real_models, tmp_path):
    load(real_models / f"{name}.onnx").save(tmp_path / "out.onnx")
    assert onnx.load(tmp_path / "out.onnx") == onnx.load(real_models / f"{name}.onnx")


def test_text_with_a_bom_and_crlf_can_be_read_and_saved_as_text(tmp_path):
    text = '<ir_version: 8, opset_import: ["" : 18]>\n# note\ng () => (float[2] y)\n'
    text += "<float[2] y = {0.123456791, 1e-9}> { }"
    (tmp_path / "in.onnxtxt").write_text(text, encoding="utf-8-sig", newline="\r\n")
    load(tmp_path / "in.onnxtxt").save(tmp_path / "out.onnxtxt")
    saved = load(tmp_path / "out.onnxtxt").node("y").data.array
    np.testing.assert_array_equal(saved, np.array([0.123456791, 1e-9], "f4"))


def test_external_weights_are_saved_beside_the_new_model(tmp_path):
    debugger = load(save_external(tmp_path))
    debugger.run()
    (tmp_path / "elsewhere").mkdir()
    (note,) = debugger.save(tmp_path / "elsewhere/out.onnx")
    assert "out.onnx.data" in note
    saved = onnx.load(tmp_path / "elsewhere/out.onnx").graph.initializer[0]
    np.testing.assert_array_equal(numpy_helper.to_array(saved), WEIGHTS)


def test_the_links_of_a_model_cache_are_followed(tmp_path):
    for folder in ("blobs", "snapshot"):
        (tmp_path / folder).mkdir()
    save_external(tmp_path / "blobs")
    for at, name in enumerate(["m.onnx", "m.data"]):
        (tmp_path / "blobs" / name).rename(tmp_path / "blobs" / str(at))
        (tmp_path / "snapshot" / name).symlink_to(f"../blobs/{at}")
    debugger = load(tmp_path / "snapshot/m.onnx")
    np.testing.assert_array_equal(debugger.node("w").data.array, WEIGHTS)


@pytest.mark.parametrize(
    ("location", "message"),
    [
        ("gone.data", "m.onnx keeps its weights in gone.data, which is not beside it"),
        ("../inner/m.data", "may not leave the model's folder"),
        ("{folder}/m.data", "may not leave the model's folder"),
        ("short.data", "short.data is too short"),
    ],
)
def test_weights_that_cannot_be_read_are_a_fault(location, message, tmp_path):
    folder = tmp_path / "inner"
    folder.mkdir()
    (folder / "short.data").write_bytes(b"1234")
    debugger = load(save_external(folder, location.format(folder=folder)))
    (fault,) = debugger.faults()
    assert message in fault.message
    with pytest.raises(ModelError, match=message):
        debugger.save(tmp_path / "out.onnx")
    assert list(tmp_path.iterdir()) == [folder]


def test_a_dangling_input_and_a_cycle_open_as_faults():
    debugger = debugger_from_text("""g (float[2] x) => (float[2] y) {
        a = Add(x, b)  b = Relu(a)  c = Identity(b)  y = Add(c, nowhere) }""")
    assert [fault.message for fault in debugger.faults()] == [
        'y reads "nowhere", which nothing produces',
        "a cycle runs through a, b",
    ]
    assert [step.pass_name for step in debugger.run()] == ["remove-identity"]


def test_weights_folded_in_an_ir3_model_are_listed_as_inputs():
    debugger = debugger_from_text("""<ir_version: 3, opset_import: ["" : 9]>
        g (float[2] w = {1, 2}, float[2] x) => (float[2] y) { n = Neg(w)  y = Add(x, n) }""")
    debugger.run()
    assert debugger.graph.op_counts() == {"Add": 1}
    assert_same_outputs(debugger)


def test_outputs_and_input_shapes_can_be_chosen(tmp_path):
    onnx.save(weighted(), tmp_path / "m.onnx")
    debugger = load(tmp_path / "m.onnx", outputs=["a"], inputs={"x": [3, 512]})
    debugger.run()
    debugger.save(tmp_path / "out.onnx")
    graph = onnx.load(tmp_path / "out.onnx").graph
    assert list(graph.output) == [helper.make_tensor_value_info("a", 1, [3, 512])]
    assert [node.op_type for node in graph.node] == ["Identity"]


def test_the_input_is_not_overwritten_unasked(tmp_path):
    debugger = load(path := save_external(tmp_path))
    with pytest.raises(UsageError, match="is the model that is open"):
        debugger.save(path)


@pytest.mark.parametrize(
    ("before", "hiding", "after"),
    [
        ("t = Identity(x)  s = Neg(x)", "x", ""),
        ("t = Relu(x)", "s", "s = Identity(t)"),
    ],
)
def test_a_body_input_does_not_hide_a_tensor_that_the_body_now_reads(before, hiding, after):
    debugger = debugger_from_text(f"""g (float[2] x) => (float[2] y, float[2] s) {{
        n = Constant <value_int = 3> ()
        {before}
        y = Loop(n, , x) <body = b (int64 i, bool c, float[2] {hiding}) => (bool d, float[2] r) {{
            d = Identity(c)
            r = Add(t, {hiding})
            }}>
        {after}
    }}""")
    assert debugger.run("remove-identity")
    assert_same_outputs(debugger)


def test_text_that_is_not_utf8_is_named(tmp_path):
    model = weighted()
    model.graph.name = "main-graph"
    (tmp_path / "m.onnx").write_bytes(model.SerializeToString().replace(b"main-", b"main\xff"))
    with pytest.raises(ModelError, match="is not UTF-8"):
        load(tmp_path / "m.onnx")


def test_an_output_chosen_twice_is_kept_once(tmp_path):
    onnx.save(weighted(), tmp_path / "m.onnx")
    load(tmp_path / "m.onnx", outputs=["a", "a"]).save(tmp_path / "out.onnx")
    assert [value.name for value in onnx.load(tmp_path / "out.onnx").graph.output] == ["a"]
