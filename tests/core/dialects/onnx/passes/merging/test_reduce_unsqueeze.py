import pytest

from tests.onnx_models import assert_refused, assert_rewrites


def model(reduce, axes, dtype="float", more=""):
    return f"""g (float[N,3,4] x) => ({dtype}[?,?,?] y{more})
        <int64[{len(axes)}] axes = {{{str(axes)[1:-1]}}}, int64[2] ends = {{2, 0}}>
        {{ r = {reduce} y = Unsqueeze(r, axes) }}"""


@pytest.mark.parametrize(
    ("reduce", "axes", "dtype"),
    [
        ("ReduceMean<keepdims = 0, axes = [1]>(x)", [-2], "float"),
        ("ReduceSum<keepdims = 0>(x, ends)", [0, -1], "float"),
        ("ReduceMax<keepdims = 0>(x)", [0, 1, 2], "float"),
        ("ArgMax<keepdims = 0>(x)", [0], "int64"),
    ],
)
def test_the_reduction_keeps_its_axes(reduce, axes, dtype):
    text = model(reduce, axes, dtype)
    assert_rewrites("unsqueeze-into-reduce", text, {reduce.split("<")[0]: 1}, 13)


@pytest.mark.parametrize(
    ("axes", "more", "because"), [([2], "", "drops the axes [1]"), ([1], ", float[N,4] r", "also")]
)
def test_other_axes_and_other_readers_are_refused(axes, more, because):
    text = model("ReduceMean<keepdims = 0, axes = [1]>(x)", axes, more=more)
    assert_refused("unsqueeze-into-reduce", text, because, 13)
