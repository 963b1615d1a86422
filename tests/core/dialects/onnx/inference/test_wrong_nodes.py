"""The mistakes that people make when they edit a node."""

import onnx
import pytest

from passlens import PasslensError, load
from passlens.core.debugger import internals
from passlens.core.dialects.onnx.inference.choices import CHOICES
from tests.onnx_models import debugger_from_text


def error_of(node, opset=18, **shapes):
    inputs = ", ".join(f"float{shape} {name}" for name, shape in shapes.items())
    debugger = debugger_from_text(f"g ({inputs}) => (float y) {{ y = {node} }}", opset)
    return internals(debugger).facts.of_node(debugger.node("y").id).error


@pytest.mark.parametrize(
    ("node", "w", "message"),
    [
        ("Conv(x, w)", [2, 3, 1, 1], "has 4 channels, but the weights [2,3,1,1] are for 3"),
        ("Conv<group = 2>(x, w)", [2, 4, 1, 1], "in 2 groups are for 8"),
        ("Conv<group = 2>(x, w)", [3, 2, 1, 1], "cannot be split into 2 groups"),
        ("Conv<group = 0>(x, w)", [2, 4, 1, 1], "must be 1 or more"),
        ("Conv<kernel_shape = [3,3]>(x, w)", [2, 4, 1, 1], "kernel_shape is [3,3]"),
        ("Conv(x, w)", [2, 4, 1], "differ in rank"),
        ("Conv(x, w, b)", [2, 4, 1, 1], "the bias is [3], but the weights [2,4,1,1] give 2"),
        ("ConvTranspose(x, w)", [2, 4, 1, 1], "are for 2"),
        ("ConvTranspose<group = 2>(x, w, b)", [4, 3, 1, 1], "give 6 channels"),
        ("InstanceNormalization(x, w, b)", [4], "has 4 channels, but input 2 is [3]"),
        ("Gemm<transB = 1>(w, w, b)", [2, 4], "does not broadcast to [2,2]"),
        ("Conv(x, w)", [2, 4, 6, 6], "the kernel [6,6] reaches beyond the input"),
        ("Conv<dilations = [3,1]>(x, w)", [2, 4, 3, 3], "reaches beyond the input"),
        ("LayerNormalization(x, w)", [4], "the scale [4] does not broadcast to [N,4,5,5]"),
        ("LayerNormalization(x, w, b)", [5], "the bias [3] does not broadcast"),
        ("DepthToSpace<blocksize = 4>(x)", [1], "blocks of 4 by 4"),
        ("SpaceToDepth<blocksize = 2>(x)", [1], "blocks of 2 by 2"),
        ("Transpose<perm = [1,0]>(x)", [1], "perm lists 2 axes"),
        ("Gemm(w, w)", [2, 4], "4 columns meet 2 rows"),
        ('Conv<auto_pad = "SAME">(x, w)', [2, 4, 1, 1], 'auto_pad cannot be "SAME"; the choices'),
        ('Resize<mode = "bilinear">(x, "", w)', [4], 'mode cannot be "bilinear"'),
        ('RNN<activations = ["Gelu"]>(w, w, w)', [1, 1, 1], 'activations cannot be "Gelu"'),
        ('GridSample<mode = "linear">(x, w)', [1, 2, 2, 2], "are bilinear, nearest, bicubic"),
        ('Einsum<equation = "......i->...i">(w)', [2, 3], "is malformed"),
        ('Einsum<equation = "i.j">(w)', [2, 3], "is malformed"),
        ('Einsum<equation = "ij->i->j">(w)', [2, 3], "is malformed"),
        ('Einsum<equation = "ij,jk">(w)', [2, 3], "is for 2 inputs, not 1"),
        ('Einsum<equation = "ij->ik">(w)', [2, 3], "k in its result but in no input"),
        ('Einsum<equation = "ij->ii">(w)', [2, 3], "repeats i"),
        ('Einsum<equation = "ijk">(w)', [2, 3], "does not fit input 0"),
        ('Einsum<equation = "ij,i">(w, b)', [2, 3], "do not broadcast"),
    ],
)
def test_a_mistake_is_an_error(node, w, message):
    assert message in error_of(node, x="[N,4,5,5]", w=w, b=[3])


def test_what_onnxruntime_tolerates_is_no_error():
    assert not error_of('Conv<auto_pad = "">(x, w)', x="[N,C,5,5]", w=[2, 4, 1, 1])
    assert not error_of('RNN<hidden_size = 1, activations = ["tanh"]>(w, w, w)', w=[1, 1, 1])


def test_an_edit_to_a_mode_that_does_not_exist_is_refused():
    debugger = load("g (float[1,4,1,1] x) => (float[1,1,2,2] y) {y = DepthToSpace<blocksize=2>(x)}")
    with pytest.raises(PasslensError, match="the choices are DCR, CRD"):
        debugger.edit.set_attribute("y", "mode", "RCD")


def test_every_text_attribute_of_the_standard_is_checked_or_open_ended():
    open_ended = {"delimiter", "equation", "format", "locale", "pattern", "pool_strings"}
    open_ended |= {"stopwords", "value_string", "value_strings"}
    for schema in onnx.defs.get_all_schemas():
        for name, attribute in schema.attributes.items():
            if not schema.domain and "STRING" in attribute.type.name and name not in open_ended:
                choices = CHOICES[schema.name][name].split()
                assert attribute.default_value.s.decode() in ("", *choices), (schema.name, name)
