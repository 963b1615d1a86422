import pytest

from passlens.core.dialects.torch.arguments import Slot, slots, to_attribute, to_plain

INDEX = {"tuple": [{"ellipsis": None}, {"slice": [1, {"int": 2}, None]}, None]}


@pytest.mark.parametrize(
    ("plain", "shown"),
    [
        (1e-6, "1e-06"),
        ([{"int": 1}, 4], "(%1, 4)"),
        ({"torch": "float32"}, "torch.float32"),
        (INDEX, "(..., 1:%2, None)"),
        ({"dict": [["a", {"tensor": 0}]]}, "{'a': %0}"),
    ],
)
def test_an_argument_reads_as_python_and_comes_back_whole(plain, shown):
    assert repr(to_attribute(plain)) == shown
    assert to_plain(to_attribute(plain)) == plain


def test_slots_are_found_at_any_depth():
    assert slots(to_attribute([{"tensor": 0}, INDEX, 3])) == [Slot(0), Slot(2, "int")]
