import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from passlens.core.graph import UNKNOWN, Shape, Tensor
from passlens.core.graph.dims import (
    anonymous,
    broadcast,
    derived,
    exact_div,
    floor_div,
    is_size,
    symbol,
)

N, M = symbol("N"), symbol("M")

expressions = st.recursive(
    st.sampled_from(["N", "M", "1", "2", "6"]),
    lambda inner: (
        st.tuples(inner, st.sampled_from("+*"), inner).map(lambda t: f"({''.join(t)})")
        | st.tuples(inner, st.sampled_from(["2", "3", "N"])).map(lambda t: f"div({t[0]},{t[1]})")
    ),
    max_leaves=6,
)


@given(expressions, st.integers(1, 30), st.integers(1, 30))
def test_a_simplified_size_has_the_value_of_its_expression(text, n, m):
    size = eval(text, {"N": N, "M": M, "div": floor_div})
    if size != UNKNOWN:
        numbers = {"N": n, "M": m, "div": lambda a, b: a // b}
        assert eval(str(size), numbers) == eval(text, numbers)


def test_sizes_are_equal_only_when_proved():
    assert (N + 1) * 2 - 2 == N + N
    assert exact_div(N * M * 6, M * 3) == N * 2
    assert floor_div(N, 2) * 2 != N
    assert anonymous("a") != anonymous("b")
    assert str(Shape([N, 3, anonymous("a") * 2])) == "[N,3,?]"


def test_two_symbols_broadcast_to_neither():
    (size,) = broadcast((N,), (M,))
    assert size not in (N, M)
    assert broadcast((size,), (N,)) == (size,)
    assert broadcast((N, 1), (4,)) == (N, 4)
    assert broadcast((N,), (derived("min", N, 512),)) == (N,)
    with pytest.raises(ValueError, match="do not broadcast"):
        broadcast((2,), (3,))


def test_a_difference_is_not_known_to_be_a_size():
    assert is_size(N * 2 + 1)
    assert not is_size(N - 1)
    assert not is_size(anonymous("a", signed=True))


def test_tensors_compare_by_their_bits_and_cannot_be_written():
    assert Tensor.of([np.nan]) == Tensor.of([np.nan])
    assert Tensor.of([0.0]) != Tensor.of([-0.0])
    with pytest.raises(ValueError, match="read-only"):
        Tensor.of([1]).array[0] = 2
