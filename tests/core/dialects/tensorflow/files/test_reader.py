import numpy as np
import pytest

from passlens.core.errors import ModelError, UsageError
from passlens.core.formats import read_model
from passlens.core.graph import UNKNOWN, Kind, Layout, Opaque, find_faults
from tests.core.dialects.tensorflow.files.graphs import const, named, node, open_text, placeholder

X = placeholder("x", -1, 4)


def output_names(graph):
    return [output.name for output in graph.of_kind(Kind.OUTPUT)]


def test_a_placeholder_states_its_type(tmp_path):
    stated = named(open_text(tmp_path, X), "x").outputs[0].stated
    assert (stated.dtype, stated.shape) == (np.float32, (UNKNOWN, 4))


@pytest.mark.parametrize(("version", "shape"), [(21, None), (22, ())])
def test_an_empty_shape_is_a_scalar_only_in_newer_versions(tmp_path, version, shape):
    graph = open_text(tmp_path, placeholder("x"), f"versions {{ producer: {version} }}")
    assert named(graph, "x").outputs[0].stated.shape == shape


@pytest.mark.parametrize(
    ("dtype", "values", "expected"),
    [
        ("DT_FLOAT", "", [0, 0, 0]),
        ("DT_INT32", "int_val: [1, 2]", [1, 2, 2]),
        ("DT_INT8", r'tensor_content: "\001\377\002"', [1, -1, 2]),
        ("DT_HALF", "half_val: 15360", [1, 1, 1]),
        ("DT_BFLOAT16", "half_val: 16256", [1, 1, 1]),
        ("DT_COMPLEX64", "scomplex_val: [1, 2]", [1 + 2j] * 3),
        ("DT_STRING", 'string_val: ["a", "b"]', [b"a", b"b", b"b"]),
    ],
)
def test_constant_values(tmp_path, dtype, values, expected):
    graph = open_text(tmp_path, const("c", dtype, (3,), values))
    assert named(graph, "c").data.array.tolist() == expected


def test_one_value_with_a_huge_shape_is_not_expanded(tmp_path):
    graph = open_text(tmp_path, const("c", "DT_FLOAT", (10**6, 10**6), "float_val: 2"))
    data = named(graph, "c").data
    assert (data.shape, data.readable, data.problem) == ((10**6, 10**6), False, "")


def test_attributes_become_plain_values(tmp_path):
    attrs = {"a": "list { i: [1, 2] }", "b": 's: "SAME"', "c": r's: "\377"', "d": "type: DT_QINT8"}
    decoded = named(open_text(tmp_path, node("n", "Mine", **attrs)), "n").attrs
    assert (decoded["a"], decoded["b"], decoded["c"]) == ((1, 2), "SAME", b"\xff")
    assert isinstance(decoded["d"], Opaque)


def test_the_default_outputs_are_all_ports_of_the_unread_nodes(tmp_path):
    graph = open_text(tmp_path, X, node("u", "Unpack", "x", num="i: 2"), node("n", "NoOp", "^x"))
    assert output_names(graph) == ["u", "u:1", "n"]


def test_outputs_are_chosen_by_fetch_name(tmp_path):
    graph = open_text(tmp_path, X, node("m", "Mine", "x"), outputs=("m:2", "x:0", "x"))
    assert output_names(graph) == ["m:2", "x"]
    assert len(named(graph, "m").outputs) == 3


@pytest.mark.parametrize(("name", "message"), [("rellu", 'mean "relu"'), ("relu:1", "1 output")])
def test_an_unknown_output_is_named(tmp_path, name, message):
    with pytest.raises(UsageError, match=message):
        open_text(tmp_path, X, node("relu", "Relu", "x"), outputs=(name,))


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (node("y", "Relu", "gone"), 'y reads "gone"'),
        (X + node("y", "Relu", "x:1"), 'y reads "x:1"'),
        (const("c", "DT_FLOAT", (2,), 'tensor_content: "abc"'), "holds 3 bytes"),
    ],
)
def test_a_broken_graph_opens_with_its_fault(tmp_path, text, fault):
    (found,) = find_faults(open_text(tmp_path, text))
    assert fault in found.message


@pytest.mark.parametrize(
    ("formats", "layout"),
    [((), Layout.NHWC), (("NCHW", "NCDHW"), Layout.NCHW), (("NCHW", "NHWC"), Layout.NHWC)],
)
def test_the_layout_is_channels_first_only_if_all_agree(tmp_path, formats, layout):
    pools = [node(each, "MaxPool", "x", data_format=f's: "{each}"') for each in formats]
    assert open_text(tmp_path, X, *pools).info.layout is layout


def test_a_byte_order_mark_and_crlf_change_nothing(tmp_path):
    assert open_text(tmp_path, "\ufeff", X.replace("\n", "\r\n")) == open_text(tmp_path, X)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("m.pbtxt", (X + X).encode(), 'more than one node named "x"'),
        ("m.pbtxt", X[:-9].encode(), "cut off"),
        ("m.pbtxt", b'node { name: "x" }', '"x" has no op'),
        ("m.pbtxt", b"# nothing", "holds no nodes"),
        ("m.pbtxt", b"\x0a\xff\x01", "must end in .pb"),
        ("m.pb", b"\x0a\x20\x0a\x01x", "cut off"),
    ],
)
def test_an_unreadable_file_is_explained(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ModelError, match=message):
        read_model(tmp_path / name)
