"""A small convolutional network, as a GraphDef in NHWC and as ONNX in NCHW."""

import numpy as np
import pytest
from onnx import numpy_helper
from onnx.parser import parse_model

from passlens import accuracy
from passlens.core.errors import UsageError

RNG = np.random.default_rng(0)
FILTERS = [RNG.normal(0, 0.3, (3, 3, 4, 4)).astype("f4") for _ in range(3)]
SCALE, OFFSET, MEAN, VARIANCE = (RNG.uniform(0.1, 1, 4).astype("f4") for _ in range(4))
STATISTICS = {"scale": SCALE, "offset": OFFSET, "mean": MEAN, "variance": VARIANCE}
EPSILON = 1e-3


def node(name, op, inputs=(), **attrs):
    spelled = [f'input: "{each}"' for each in inputs]
    spelled += [f'attr {{ key: "{key}" value {{ {text} }} }}' for key, text in attrs.items()]
    return f'node {{ name: "{name}" op: "{op}" {" ".join(spelled)} }}'


def dims(sizes):
    return " ".join(f"dim {{ size: {size} }}" for size in sizes)


def constant(name, array):
    values = " ".join(f"float_val: {value!r}" for value in array.ravel().tolist())
    tensor = f"tensor {{ dtype: DT_FLOAT tensor_shape {{ {dims(array.shape)} }} {values} }}"
    return node(name, "Const", dtype="type: DT_FLOAT", value=tensor)


def graph_def(folder, size=8):
    def conv(at, source, stride=1):
        strides = f"list {{ i: [1, {stride}, {stride}, 1] }}"
        return node(f"conv{at}", "Conv2D", [source, f"w{at}"], strides=strides, padding='s: "SAME"')

    shape = f"shape {{ {dims([-1, size, size, 4])} }}"
    nodes = [
        node("image", "Placeholder", dtype="type: DT_FLOAT", shape=shape),
        node("unread", "Placeholder", dtype="type: DT_FLOAT", shape="shape { }"),
        *(constant(f"w{at}", each) for at, each in enumerate(FILTERS)),
        *(constant(name, each) for name, each in STATISTICS.items()),
        conv(0, "image"),
        node("relu0", "Relu", ["conv0"]),
        conv(1, "relu0", stride=2),
        node(
            "norm",
            "FusedBatchNormV3",
            ["conv1", *STATISTICS],
            epsilon=f"f: {EPSILON}",
            is_training="b: false",
        ),
        node("relu1", "Relu", ["norm"]),
        conv(2, "relu1"),
        node("sum", "AddV2", ["conv2", "relu1"]),
        node("out", "Tanh", ["sum"]),
    ]
    (path := folder / "net.pbtxt").write_text("\n".join(nodes))
    return path


def converted(
    size=8, pads="0,0,1,1", epsilon=EPSILON, folded=False, squash="Tanh", gain=1, names="abcdefg"
):
    a, b, c, d, e, f, g = names
    weights = {f"w{at}": each.transpose(3, 2, 0, 1) for at, each in enumerate(FILTERS)}
    weights["w2"] = weights["w2"] * np.float32(gain)
    if folded:
        factor = (SCALE / np.sqrt(VARIANCE + np.float32(epsilon))).reshape(4, 1, 1)
        weights["w1"] = weights["w1"] * factor[:, None]
        weights["bias"] = OFFSET.reshape(4, 1, 1) - MEAN.reshape(4, 1, 1) * factor
        norm = f"Add({c}, bias)"
    else:
        weights |= STATISTICS
        norm = f"BatchNormalization<epsilon = {epsilon:f}>({c}, scale, offset, mean, variance)"
    model = parse_model(f"""<ir_version: 8, opset_import: ["" : 18]>
    g (float[n,4,{size},{size}] pixels) => (float[n,4,?,?] y) {{
      {a} = Conv<pads = [1,1,1,1]>(pixels, w0)
      {b} = Relu({a})
      {c} = Conv<pads = [{pads}], strides = [2,2]>({b}, w1)
      {d} = {norm}
      {e} = Relu({d})
      {f} = Conv<pads = [1,1,1,1]>({e}, w2)
      {g} = Add({f}, {e})
      y = {squash}({g})
    }}""")
    model.graph.initializer.extend(numpy_helper.from_array(v, k) for k, v in weights.items())
    return model


@pytest.fixture
def report_of(measured, tmp_path):
    def measure(size=8, **changes):
        rng = np.random.default_rng(1)
        feeds = [{"image": rng.normal(size=(n, size, size, 4)).astype("f4")} for n in (1, 3)]
        return measured(graph_def(tmp_path, size), converted(size, **changes), feeds).report

    return measure


def changed(report):
    return [each.name for each in report.ranked if each.local_db < 100]


@pytest.mark.parametrize("size", [8, 4])
def test_a_true_conversion_pairs_every_tensor_through_the_layout(report_of, size):
    report = report_of(size)
    assert len(report.nodes) == 8
    assert all(min(each.local_db, each.total_db) > 100 for each in report.nodes)
    assert report.output_db > 100
    assert report.unpaired == report.unpaired_after == ()


@pytest.mark.parametrize(
    ("changes", "culprits"),
    [
        ({"pads": "1,1,0,0"}, ["conv1"]),
        ({"pads": "1,1,0,0", "folded": True}, ["conv1"]),
        ({"epsilon": 1e-5}, ["norm"]),
        ({"epsilon": 1e-5, "folded": True}, ["conv1"]),
        ({"gain": -1}, ["conv2"]),
        ({"squash": "Sigmoid"}, ["out"]),
        ({"pads": "1,1,0,0", "gain": 1.01}, ["conv1", "conv2"]),
        ({"pads": "1,1,0,0", "epsilon": 1e-5}, ["conv1", "norm"]),
    ],
)
def test_only_the_changed_ops_add_noise(report_of, changes, culprits):
    report = report_of(**changes)
    assert changed(report) == culprits
    assert report.output_db < 80


def test_an_op_that_was_folded_is_named_with_its_host(report_of):
    report = report_of(folded=True)
    assert {each.name: each.merged_into for each in report.nodes if each.merged_into} == {
        "norm": "conv1"
    }
    assert changed(report) == []


def test_the_cause_names_both_sides_of_the_stretch(report_of):
    cause = report_of(folded=True, epsilon=1e-5).worst.cause
    assert cause == "with norm, it became c (Conv) and d (Add), with other results"


def test_names_that_were_handed_on_do_not_mislead(report_of):
    names = ["relu0", "conv0", "conv2", "relu1", "sum", "conv1", "norm"]
    assert changed(report_of(names=names, epsilon=1e-5)) == ["norm"]


def test_what_follows_a_change_of_shape_is_listed_as_unpaired(report_of):
    report = report_of(pads="0,0,0,0")
    assert report.unpaired == ("conv1", "norm", "relu1", "conv2", "sum", "out")
    assert report.output_db is None


def test_inputs_that_fit_in_no_layout_are_refused(tmp_path):
    found = accuracy(graph_def(tmp_path), converted(size=6))
    with found, pytest.raises(UsageError, match="different inputs"):
        found.measure()


def test_keeping_in_float_does_not_apply(tmp_path):
    with accuracy(graph_def(tmp_path), converted()) as found:
        for cure in (lambda: found.keep("conv1"), lambda: found.search(60)):
            with pytest.raises(UsageError, match="does not apply across formats"):
                cure()
