import pytest

from tests.onnx_models import assert_refused, assert_rewrites

CONSTANTS = "int64 first = {0}, int64 last = {-1}, int64 two = {2}, int64[2] sizes = {1, 4}"
PICKS = "a = SequenceAt(s, first) b = SequenceAt(s, last) y = Concat<axis = -1>(a, b)"


def model(body, output="float[?,?]"):
    return f"g (float[N,5] x, int64 at) => ({output} y) <{CONSTANTS}> {{ {body} }}"


@pytest.mark.parametrize("opset", [11, 13, 18])
@pytest.mark.parametrize("inputs", ["x", "x, two", "x, sizes"])
def test_picked_parts_come_from_a_split(inputs, opset):
    text = model(f"s = SplitToSequence<axis = -1>({inputs}) {PICKS}")
    assert_rewrites("sequence-to-split", text, {"Concat": 1, "Split": 1}, opset)


def test_parts_without_their_axis_are_gathered():
    text = model(f"s = SplitToSequence<keepdims = 0>(x) {PICKS}", "float[10]")
    assert_rewrites("sequence-to-split", text, {"Concat": 1, "Gather": 2})


@pytest.mark.parametrize(
    ("body", "because"),
    [
        (f"s = SplitToSequence(x, two) {PICKS}", "dynamic size"),
        (f"s = SplitToSequence(x, at) {PICKS}", "not known"),
        ("s = SplitToSequence(x, sizes) y = SequenceAt(s, at)", "not constant"),
        ("s = SplitToSequence(x, sizes) y = SequenceAt(s, two)", "outside the sequence"),
        ("s = SplitToSequence(x) y = ConcatFromSequence<axis = 1>(s)", "the sequence itself"),
    ],
)
def test_a_split_is_refused(body, because):
    assert_refused("sequence-to-split", model(body), because)


@pytest.mark.parametrize(
    "build",
    [
        "s = SequenceConstruct(x, n)",
        "e = SequenceEmpty() f = SequenceInsert(e, x) s = SequenceInsert(f, n)",
    ],
)
@pytest.mark.parametrize("read", [PICKS, "y = ConcatFromSequence<axis = 1>(s)"])
def test_a_built_sequence_is_bypassed(build, read):
    text = model(f"n = Neg(x) {build} {read}")
    assert_rewrites("bypass-sequence", text, {"Concat": 1, "Neg": 1})


def test_its_length_is_a_constant():
    text = model("s = SequenceConstruct(x, x) y = SequenceLength(s)", "int64")
    assert_rewrites("bypass-sequence", text, {})


@pytest.mark.parametrize(
    ("read", "because"),
    [
        ("y = ConcatFromSequence<axis = 0, new_axis = 1>(s)", "new axis"),
        ("y = SequenceAt(s, at)", "not constant"),
        ("t = SequenceInsert(s, x, first) y = SequenceAt(t, first)", "position of its own"),
    ],
)
def test_a_bypass_is_refused(read, because):
    assert_refused("bypass-sequence", model(f"s = SequenceConstruct(x, x) {read}"), because)
