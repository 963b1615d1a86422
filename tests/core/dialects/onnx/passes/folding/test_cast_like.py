import pytest

from tests.onnx_models import assert_refused, assert_rewrites


@pytest.mark.parametrize("kind", ["float16", "int32", "bool", "double"])
def test_it_becomes_a_cast(kind):
    text = f"g (float[4] x, {kind}[2] z) => ({kind}[4] y) {{ t = Identity(z) y = CastLike(x, t) }}"
    assert_rewrites("cast-like-to-cast", text, {"Cast": 1})


def test_an_unknown_type_is_refused():
    text = "g (float[4] x) => (float[4] y) { t = vendor.Mystery(x) y = CastLike(x, t) }"
    assert_refused("cast-like-to-cast", text, "is not known")
