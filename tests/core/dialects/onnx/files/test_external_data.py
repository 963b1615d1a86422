"""Models with external data that onnxruntime runs must still run, and alike, once saved."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper

from passlens.core.debugger import load
from passlens.core.dialects.onnx.files import weights
from passlens.core.formats import files_written
from tests.onnx_models import model_from_text

X = np.arange(512, dtype="f4")
ADD = "g (float[512] x) => (float[512] y) { t = Mul(x, a) y = Add(t, b) }"


def move_out(tensor, folder, location="w.bin", length=True):
    (folder / location).parent.mkdir(exist_ok=True)
    with (folder / location).open("ab") as stream:
        stream.write(b"odd")
        fields = {"location": location, "offset": stream.tell()}
        written = stream.write(tensor.raw_data)
        stream.write(b"trailing")
    for key, value in (fields | ({"length": written} if length else {})).items():
        tensor.external_data.add(key=key, value=str(value))
    tensor.data_location = onnx.TensorProto.EXTERNAL
    tensor.ClearField("raw_data")
    return tensor


def outside(values, name, folder, **options):
    return move_out(numpy_helper.from_array(values, name), folder, **options)


def written(model, folder):
    (folder / "m.onnx").write_bytes(model.SerializeToString())
    return folder / "m.onnx"


def saved(model, folder, run=False):
    """Into another folder, after which the original's files go."""
    debugger = load(written(model, folder))
    if run:
        debugger.run()
    (folder / "out").mkdir()
    debugger.save(path := folder / "out" / "o.onnx")
    assert set(path.parent.iterdir()) <= set(files_written(debugger.graph, path))
    for file in debugger.graph.files:
        file.unlink()
    return path


def result(path, x=X):
    return onnxruntime.InferenceSession(path).run(None, {"x": x})[0]


@pytest.mark.parametrize("length", [True, False])
@pytest.mark.parametrize("location", ["w.bin", "./w.bin", "sub/w.bin"])
def test_offsets_lengths_and_folders(length, location, tmp_path):
    model = model_from_text(ADD)
    for name, values in (("a", X + 1), ("b", -X)):
        tensor = outside(values, name, tmp_path, location=location, length=length)
        model.graph.initializer.append(tensor)
    files = load(written(model, tmp_path)).graph.files
    assert files == {tmp_path / "m.onnx", tmp_path / location}
    np.testing.assert_array_equal(result(saved(model, tmp_path)), X * X)


@pytest.mark.parametrize("kind", ["INT4", "FLOAT4E2M1", "BFLOAT16", "BOOL", "COMPLEX64"])
def test_the_length_follows_from_the_type(kind, tmp_path):
    dtype = helper.tensor_dtype_to_np_dtype(getattr(onnx.TensorProto, kind))
    values = (np.arange(4001) % 3).astype(dtype)
    model = model_from_text("g (float[1] x) => (float[4001] y) { y = Cast<to=1>(w) }")
    model.graph.initializer.append(outside(values, "w", tmp_path, length=False))
    assert load(written(model, tmp_path)).node("w").data.array.tobytes() == values.tobytes()
    (weight,) = onnx.load(saved(model, tmp_path)).graph.initializer
    assert weight.raw_data == numpy_helper.from_array(values).raw_data


def test_sizes_stay_where_inference_can_read_them(tmp_path):
    parts = ",".join(f"p{at}" for at in range(512))
    model = model_from_text(f"""g (float[512] x) => (float[512] y) {{
        s = Constant<value = int64[512] {{{",".join("1" * 512)}}}>()
        {parts} = Split(x, s) y = Mul(p3, w) }}""")
    model.graph.initializer.append(outside(X, "w", tmp_path))
    np.testing.assert_array_equal(result(saved(model, tmp_path)), 3 * X)


def test_external_scales_that_a_rewrite_hands_to_resize(tmp_path):
    model = model_from_text(
        """g (float[512] x) => (float[N] y) { s = Identity(scales) y = Resize(x, , s) }"""
    )
    model.graph.initializer.append(outside(np.array([2], "f4"), "scales", tmp_path))
    np.testing.assert_array_equal(result(saved(model, tmp_path, run=True)), X.repeat(2))


def test_constants_bodies_and_functions(tmp_path):
    model = model_from_text("""<ir_version: 9, opset_import: ["" : 18, "local" : 1]>
        g (float[512] x) => (float[512] y) <bool yes = {1}> {
            c = Constant<value = float[1] {0}>()
            b = If(yes) <then_branch = t () => (float[512] u) { u = Add(c, w) },
                         else_branch = e () => (float[512] v) { v = Neg(x) }>
            y = local.F(b) }
        <domain: "local", opset_import: ["" : 18]> F <k: tensor = float[1] {0}> (p) => (q) {
            own = Constant<value = float[1] {0}>()
            given = Constant<value: tensor = @k>()
            q = Sum(p, own, given) }""")
    (function,) = model.functions
    for holder in (model.graph.node[0], function.node[0]):
        holder.attribute[0].t.CopyFrom(outside(X, "", tmp_path))
    function.attribute_proto[0].t.CopyFrom(outside(X, "", tmp_path))
    model.graph.node[1].attribute[0].g.initializer.append(outside(X, "w", tmp_path))
    np.testing.assert_array_equal(result(saved(model, tmp_path)), 4 * X)


def test_sparse_tensors(tmp_path):
    def sparse(name):
        indices = outside(np.arange(512), "", tmp_path)
        return helper.make_sparse_tensor(outside(X, name, tmp_path), indices, [512])

    model = model_from_text(ADD)
    model.graph.sparse_initializer.append(sparse("a"))
    model.graph.node.insert(0, helper.make_node("Constant", [], ["b"], sparse_value=sparse("s")))
    np.testing.assert_array_equal(result(saved(model, tmp_path)), X * X + X)


def test_rewritten_weights_stay_external(tmp_path):
    model = model_from_text(
        "g (float[1,512] x) => (float[1,512] y) { t = Transpose(w) y = MatMul(x, t) }"
    )
    model.graph.initializer.append(outside(np.eye(512, k=1, dtype="f4"), "w", tmp_path))
    path = saved(model, tmp_path, run=True)
    assert load(path).graph.op_counts() == {"MatMul": 1}
    assert path.stat().st_size < 1000
    np.testing.assert_array_equal(result(path, X[None])[0], [*X[1:], 0])


def test_more_files_than_are_kept_open(tmp_path, monkeypatch):
    monkeypatch.setattr(weights, "_OPEN_FILES", 1)
    model = model_from_text(ADD)
    model.graph.initializer.extend(outside(X, name, tmp_path, location=name) for name in "ab")
    debugger = load(written(model, tmp_path))
    np.testing.assert_array_equal(result(saved(model, tmp_path)), X * X + X)
    (tmp_path / "b").write_bytes(bytes(4096))
    np.testing.assert_array_equal(debugger.node("a").data.array, X)
    assert "b has changed" in debugger.node("b").data.file.check()
