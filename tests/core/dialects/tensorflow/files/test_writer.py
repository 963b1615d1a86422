from importlib.resources import files

import numpy as np
import pytest
from google.protobuf import text_format
from tensorboard.compat.proto.graph_pb2 import GraphDef

from passlens.core.debugger.interface import shape_delta
from passlens.core.dialects.tensorflow.files.tensors import decode_tensor
from passlens.core.errors import ModelError
from passlens.core.formats import read_model, write_model
from passlens.core.graph import Dialect
from passlens.core.rewrite.workspace import Workspace
from tests.core.dialects.tensorflow.files.graphs import (
    const,
    dims,
    node,
    open_text,
    placeholder,
    rewrite,
    saved,
)

FLOAT = "type: DT_FLOAT"
X = placeholder("x", -1, 4)
ASSORTED = "".join(
    [
        X,
        node("any", "Placeholder", dtype="type: DT_RESOURCE", shape="shape { unknown_rank: true }"),
        const("q", "DT_QINT8", (2,), "int_val: 3"),
        node("odd", "Mine", "x:0", "gone:2", "^q", "^x", empty="list {}", unset="", f="f: 0.1"),
        node("call", "f", "odd:3", fn='func { name: "f" }', s='shape { dim { name: "n" } }'),
        'node { name: "d" op: "NoOp" device: "/gpu:0" ',
        'experimental_debug_info { original_node_names: "e" } }',
        'library { function { signature { name: "f" } } }',
        'versions { producer: 27 bad_consumers: 3 } debug_info { files: "a.py" }',
    ]
)
TOUR = files("passlens.assets").joinpath("examples/tour.pbtxt").read_text(encoding="utf-8")


def values(proto):
    return decode_tensor(proto.attr["value"].tensor, proto.name).array.tolist()


@pytest.mark.parametrize("text", [ASSORTED, TOUR], ids=["assorted", "tour"])
def test_opening_and_saving_loses_nothing(tmp_path, text):
    assert write_model(open_text(tmp_path, text), tmp_path / "out.pb") == []
    write_model(read_model(tmp_path / "out.pb"), tmp_path / "out.pbtxt")
    again = (tmp_path / "out.pbtxt").read_text(encoding="utf-8")
    assert text_format.Parse(again, GraphDef()) == text_format.Parse(text, GraphDef())


def test_an_output_whose_node_went_keeps_its_name(tmp_path):
    graph = open_text(tmp_path, X, node("y", "Relu", "x", T=FLOAT))
    space = rewrite(graph, "y", lambda edit, view: edit.replace_uses(view("y"), view("x")))
    protos, notes = saved(space, tmp_path)
    assert (protos["y"].op, protos["y"].input) == ("Identity", ["x"])
    assert '"y"' in notes[0]


def test_a_node_that_stays_gives_up_its_name_to_the_fetches(tmp_path):
    graph = open_text(tmp_path, X, node("s", "Switch", "x", "x", T=FLOAT))
    space = rewrite(graph, "s", lambda e, view: e.replace_uses(view("s").outputs[1], view("x")))
    protos, _ = saved(space, tmp_path)
    assert (protos["s"].op, protos["s"].input) == ("IdentityN", ["s_1", "x"])
    assert protos["s_1"].op == "Switch"


def test_a_new_node_gets_its_type_and_a_valid_name(tmp_path):
    def change(edit, view):
        edit.set_input(view("y"), 0, edit.add("AddN", view("x"), view("x"), name="a b:1"))

    graph = open_text(tmp_path, X, node("y", "Relu", "x", T=FLOAT))
    protos, _ = saved(rewrite(graph, "y", change), tmp_path)
    assert protos["y"].input == ["a_b_1"]
    assert (protos["a_b_1"].attr["N"].i, protos["a_b_1"].attr["T"].type) == (2, 1)


def test_stale_hints_are_dropped(tmp_path):
    hints = {
        "_class": 'list { s: ["loc:@gone", "loc:@x"] }',
        "_output_shapes": f"list {{ shape {{ {dims(-1, 4)} }} }}",
    }
    graph = open_text(tmp_path, X, node("y", "Mine", "x", **hints))
    graph.apply(shape_delta(graph, "x", [2, 5]))
    protos, _ = saved(Workspace(graph), tmp_path)
    assert [dim.size for dim in protos["x"].attr["shape"].shape.dim] == [2, 5]
    assert protos["y"].attr["_class"].list.s == [b"loc:@x"]
    assert "_output_shapes" not in protos["y"].attr


def lowered(tmp_path, sizes, op, opset, constants, **attrs):
    def change(edit, view):
        inputs = [view("x"), *map(edit.constant, constants)]
        edit.replace(view("y"), op, *inputs, dialect=Dialect.OPENVINO, opset=opset, **attrs)

    graph = open_text(tmp_path, placeholder("x", *sizes), node("y", "Relu", "x", T=FLOAT))
    protos, notes = saved(rewrite(graph, "y", change), tmp_path)
    assert notes == [f"spelled out 1 OpenVINO {op} node in TensorFlow ops"]
    return protos


def test_a_flattening_reshape_keeps_the_batch_free(tmp_path):
    protos = lowered(tmp_path, (1, 2, 3), "Reshape", "opset1", [[0, -1]], special_zero=True)
    assert values(protos[protos["y"].input[1]]) == [-1, 6]


def test_a_reshape_of_unknown_sizes_copies_them_at_run_time(tmp_path):
    protos = lowered(tmp_path, (-1, -1, 3), "Reshape", "opset1", [[0, -1]], special_zero=True)
    first, rest = (protos[name] for name in protos[protos["y"].input[1]].input)
    assert [values(protos[name]) for name in first.input[1:]] == [[0], [1], [1]]
    assert (protos[first.input[0]].input, values(rest)) == (["x"], -1)


def resized(tmp_path, amounts, axes, **attrs):
    defaults = {
        "mode": "nearest",
        "nearest_mode": "floor",
        "coordinate_transformation_mode": "asymmetric",
        "shape_calculation_mode": "sizes" if amounts.dtype.kind == "i" else "scales",
    }
    shape = (-1, 2, 2, 2)
    return lowered(tmp_path, shape, "Interpolate", "opset11", [amounts, axes], **defaults | attrs)


def test_a_channels_first_resize_gets_transposes(tmp_path):
    mode = {"mode": "linear_onnx", "coordinate_transformation_mode": "align_corners"}
    protos = resized(tmp_path, np.int32([4, 4]), [2, 3], **mode)
    resize = protos[protos["y"].input[0]]
    assert (resize.op, resize.attr["align_corners"].b) == ("ResizeBilinear", True)
    assert values(protos[protos[resize.input[0]].input[1]]) == [0, 2, 3, 1]
    assert values(protos[protos["y"].input[1]]) == [0, 3, 1, 2]


@pytest.mark.parametrize(("scale", "centred"), [(2, False), (41, True)])
def test_a_scale_whose_inverse_rounds_down_samples_pixel_centres(tmp_path, scale, centred):
    protos = resized(tmp_path, np.float32([scale, 2]), [1, 2])
    assert protos["y"].attr["half_pixel_centers"].b is centred
    assert values(protos[protos[protos["y"].input[1]].input[1]]) == [scale, 2]


@pytest.mark.parametrize("attrs", [{"mode": "cubic"}, {"pads_end": (0, 1, 0, 0)}])
def test_what_cannot_be_spelled_names_the_node_and_writes_nothing(tmp_path, attrs):
    with pytest.raises(ModelError, match="cannot save y in a GraphDef"):
        resized(tmp_path, np.int32([4, 4]), [1, 2], **attrs)
    assert not (tmp_path / "out.pb").exists()


def loop(name, start, limit, step):
    return [
        node(f"{name}/enter", "Enter", start, frame_name=f's: "{name}"'),
        node(f"{name}/merge", "Merge", f"{name}/enter", f"{name}/next"),
        node(f"{name}/less", "Less", f"{name}/merge", limit),
        node(f"{name}/cond", "LoopCond", f"{name}/less"),
        node(f"{name}/switch", "Switch", f"{name}/merge", f"{name}/cond", T=FLOAT),
        node(f"{name}/add", "AddV2", f"{name}/switch:1", step),
        node(f"{name}/next", "NextIteration", f"{name}/add"),
        node(f"{name}/exit", "Exit", f"{name}/switch"),
    ]


def test_a_constant_joins_each_loop_that_reads_it(tmp_path):
    one = const("one", "DT_FLOAT", (), "float_val: 1")
    loops = [*loop("outer", "one", "one", "inner/exit"), *loop("inner", "one", "one", "one")]
    protos, _ = saved(Workspace(open_text(tmp_path, one, *loops)), tmp_path)

    def anchors(reader, port):
        return [protos[name[1:]] for name in protos[protos[reader].input[port]].input]

    assert anchors("outer/enter", 0) == []
    assert anchors("outer/less", 1) == [protos["outer/merge"]]
    assert anchors("inner/less", 1) == [protos["inner/merge"]]
    assert anchors("inner/enter", 0)[0].input == ["outer/switch:1"]
    assert anchors("inner/add", 1)[0].input == ["inner/switch:1"]


def test_an_output_still_waits_for_what_its_removed_node_did(tmp_path):
    checks = [node(name, "NoOp") for name in "ab"]
    graph = open_text(tmp_path, X, *checks, node("y", "Identity", "x", "^a", "^b", T=FLOAT))
    space = rewrite(graph, "y", lambda edit, view: edit.replace_uses(view("y"), view("x")))
    protos, _ = saved(space, tmp_path)
    assert list(protos["y"].input) == ["x", "^a", "^b"]
